import { MAX_ARGUMENT_BYTES } from '../core/bounds.js';
import { failure } from '../core/calls.js';
import { jsonBytes } from '../core/json.js';
import type { CheckCallInput, CheckedCall } from '../core/protocol.js';
import { admit, findApprovalPause } from './admit.js';
import { toolContext } from './context.js';
import { requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { runUserCode } from './user-code.js';

/** Decides whether a call is refused, must be approved or may run, and fixes the arguments that will. */
export async function checkCall(host: Host, input: CheckCallInput): Promise<CheckedCall> {
  const agent = host.agent(input.run.agent);
  const tool = await requireTool(host, input);
  const move = await runUserCode(async (): Promise<CheckedCall['move']> => {
    const ctx = await toolContext(host, tool, input);
    const admission = await admit(agent, tool, { ...input.call, isRaw: !input.isChecked }, ctx);
    if (!admission.admitted) return failure(admission.reason);
    const { json } = admission;
    if (jsonBytes(json) > MAX_ARGUMENT_BYTES) return failure(`The arguments exceed ${MAX_ARGUMENT_BYTES} bytes.`);
    return (await findApprovalPause(tool, admission, ctx)) ?? { kind: 'run', checked: json, approval: input.approval };
  });
  return { policy: tool.internals.policy, move };
}
