import { createHash } from 'node:crypto';
import { MAX_CALLS_PER_REPLY, MAX_NAME_LENGTH } from '../core/bounds.js';
import { failure } from '../core/calls.js';
import type { ToolCall, ToolSpec } from '../core/messages.js';
import type { CallModelInput, CallPlan } from '../core/protocol.js';
import { preview } from '../core/text.js';
import type { ModelReply, RequestedCall } from '../models/model.js';
import { DEFAULT_POLICY, needsCheck } from '../tools/tool.js';
import type { HostedAgent } from './host.js';

interface Step extends Pick<CallModelInput, 'firstRunId' | 'step' | 'toolChoice'> {
  workflowId: string;
  agent: HostedAgent;
  offered: ToolSpec[];
}

/** Gives each call of a reply its identity and its first move. A call that cannot run is done at once. */
export function planCalls(reply: ModelReply, step: Step): { calls: ToolCall[]; plans: CallPlan[] } {
  const run = sha256(step.workflowId, step.firstRunId);
  const planned = reply.calls.map((requested, position) => {
    const name = preview(requested.name, MAX_NAME_LENGTH) || 'unnamed';
    // After an operator's reset, the model may put another call in this place. It must not inherit an approval or a key.
    const identity = sha256(run, name, requested.input);
    const id = `call_${identity.slice(0, 12)}_${step.step}_${position}`;
    const obstacle = findObstacle({ ...requested, name }, position, reply, step);
    // A worker from another deploy may have offered a tool that this one lacks. `checkCall` then finds its policy.
    const tool = step.agent.tools.find((candidate) => candidate.name === name);
    const plan: CallPlan = {
      idempotencyKey: toUuid(sha256(identity, id)),
      policy: tool?.internals.policy ?? DEFAULT_POLICY,
      move: obstacle ? failure(obstacle) : { kind: !tool || needsCheck(tool) ? 'check' : 'run' },
    };
    return { call: { id, name, input: requested.input }, plan };
  });
  return { calls: planned.map(({ call }) => call), plans: planned.map(({ plan }) => plan) };
}

function findObstacle(call: RequestedCall, position: number, { stop }: ModelReply, step: Step): string | undefined {
  if (step.toolChoice === 'none') return 'This call did not run, because the step limit was reached.';
  if (stop === 'truncated' || stop === 'refused') return `This call did not run, because the reply was ${stop}.`;
  if (position >= MAX_CALLS_PER_REPLY) return `Only ${MAX_CALLS_PER_REPLY} calls of a reply run. Make this one again.`;
  // This also enforces `allowedTools`, since a tool that is not allowed was not offered.
  if (step.offered.some(({ name }) => name === call.name)) return call.fault;
  const names = step.offered.map(({ name }) => name).join(', ') || 'none';
  return `There is no tool named "${call.name}". The available tools are: ${names}.`;
}

function sha256(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

/** Some payment APIs take nothing but a UUID. This is version 8, the one for names hashed in a way of one's own. */
function toUuid(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
