import { MAX_ARGUMENT_BYTES } from '../core/bounds.js';
import { failure } from '../core/calls.js';
import { jsonBytes } from '../core/json.js';
import type { CallInput, CheckedCall } from '../core/protocol.js';
import { needsApproval } from '../tools/invoke.js';
import { isToolError } from '../tools/tool-error.js';
import { admit } from './admit.js';
import { toolContext } from './context.js';
import type { Host } from './host.js';
import { runUserCode } from './user-code.js';

/** Decides whether a call is refused, must be approved or may run, and fixes the arguments that will. */
export async function checkCall(host: Host, input: CallInput): Promise<CheckedCall> {
  const agent = host.agent(input.run.agent);
  const tool = agent.tool(input);
  const move = await runUserCode(async (): Promise<CheckedCall['move']> => {
    const ctx = await toolContext(host, tool, input);
    const admission = await admit(agent, tool, { ...input.call, isRaw: true }, ctx);
    if (!admission.admitted) return failure(admission.reason);
    const { json, value } = admission;
    if (jsonBytes(json) > MAX_ARGUMENT_BYTES) return failure(`The arguments exceed ${MAX_ARGUMENT_BYTES} bytes.`);
    try {
      if (!(await needsApproval(tool, value, ctx))) return { kind: 'run', checked: json };
    } catch (error) {
      if (isToolError(error)) return failure(error.message);
      throw error;
    }
    return { kind: 'pause', for: 'approval', input: json, expiresInMs: tool.internals.approval?.expiresInMs };
  });
  return { policy: tool.internals.policy, move };
}
