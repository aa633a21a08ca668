import { createHash } from 'node:crypto';
import { MAX_CALLS_PER_REPLY, MAX_NAME_LENGTH } from '../core/bounds.js';
import { describeUnknownTool, failure, findStopFault } from '../core/calls.js';
import type { ToolCall, ToolSpec } from '../core/messages.js';
import type { CallModelInput, CallPlan } from '../core/protocol.js';
import { preview } from '../core/text.js';
import type { ModelReply, RequestedCall } from '../models/model.js';
import { broughtTool } from '../tools/client-tools.js';
import { validateArguments } from '../tools/invoke.js';
import { DEFAULT_POLICY, needsCheck } from '../tools/tool.js';
import type { HostedAgent } from './hosted-agent.js';

interface Step extends Pick<CallModelInput, 'firstRunId' | 'step' | 'toolChoice' | 'execute'> {
  workflowId: string;
  agent: HostedAgent;
  offered: ToolSpec[];
}

/** Gives each call of a reply its identity and its first move. A call that cannot run is done at once. */
export async function planCalls(reply: ModelReply, step: Step): Promise<{ calls: ToolCall[]; plans: CallPlan[] }> {
  const run = sha256(step.workflowId, step.firstRunId);
  const planning = reply.calls.map(async (requested, position) => {
    const name = preview(requested.name, MAX_NAME_LENGTH) || 'unnamed';
    // After an operator's reset, the model may put another call in this place. It must not inherit an approval or a key.
    const identity = sha256(run, name, requested.input);
    const id = `call_${identity.slice(0, 12)}_${step.step}_${position}`;
    const spec = step.offered.find((offered) => offered.name === name);
    const obstacle = findObstacle(position, reply, step) ?? (await findCallFault({ ...requested, name }, spec, step));
    // A worker from another deploy may have offered a tool that this one lacks. `checkCall` then finds its policy.
    const tool = step.agent.findTool({ call: { name }, run: step, isBrought: spec?.isBrought });
    const plan: CallPlan = {
      idempotencyKey: toUuid(sha256(identity, id)),
      policy: tool?.internals.policy ?? DEFAULT_POLICY,
      move: obstacle ? failure(obstacle) : { kind: !tool || needsCheck(tool) ? 'check' : 'run' },
    };
    return { call: { id, name, input: requested.input }, plan };
  });
  const planned = await Promise.all(planning);
  return { calls: planned.map(({ call }) => call), plans: planned.map(({ plan }) => plan) };
}

function findObstacle(position: number, { stop }: ModelReply, step: Step): string | undefined {
  if (step.toolChoice === 'none') return 'This call did not run, because the step limit was reached.';
  const stopFault = findStopFault(stop);
  if (stopFault !== undefined) return stopFault;
  if (position >= MAX_CALLS_PER_REPLY) return `Only ${MAX_CALLS_PER_REPLY} calls of a reply run. Make this one again.`;
  return undefined;
}

async function findCallFault(call: RequestedCall, spec: ToolSpec | undefined, step: Step): Promise<string | undefined> {
  // This also enforces `allowedTools`, since a tool that is not allowed was not offered.
  if (!spec) return describeUnknownTool(call.name, step.offered);
  if (call.fault !== undefined || !spec.isBrought) return call.fault;
  const admission = await validateArguments(broughtTool(spec), call.input);
  return admission.admitted ? undefined : admission.reason;
}

function sha256(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

/** Some payment APIs take nothing but a UUID. This is version 8, the one for names hashed in a way of one's own. */
function toUuid(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
