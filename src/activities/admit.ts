import type { JsonObject } from '../core/json.js';
import type { ToolCall } from '../core/messages.js';
import type { ToolContext } from '../tools/context.js';
import type { Objection, Tool } from '../tools/tool.js';
import { isToolError } from '../tools/tool-error.js';
import type { HostedAgent } from './host.js';

export type Admission = { admitted: true; json: JsonObject; value: unknown } | { admitted: false; reason: string };

export async function validateArguments(tool: Tool, input: JsonObject): Promise<Admission> {
  const result = await tool.internals.validate(input);
  if (result.valid) return { admitted: true, json: result.json as JsonObject, value: result.value };
  return { admitted: false, reason: `The arguments are not valid: ${result.problems}` };
}

/** The checks that all arguments pass before they run, whether the model wrote them or an approver did. */
export async function admit(agent: HostedAgent, tool: Tool, call: ToolCall, ctx: ToolContext): Promise<Admission> {
  const admission = await validateArguments(tool, call.input);
  if (!admission.admitted || !agent.beforeTool) return admission;
  const reason = await objectionOf('beforeTool', () =>
    agent.beforeTool?.({ ...call, input: structuredClone(admission.json) }, ctx),
  );
  return reason === undefined ? admission : { admitted: false, reason: `This call was denied: ${reason}` };
}

/** Asks a guard. One that returns `false` or an empty string surely meant to refuse, so only nothing is consent. */
export async function objectionOf(guardName: string, guard: () => Objection): Promise<string | undefined> {
  try {
    const objection: unknown = await guard();
    if (objection === undefined || objection === null) return undefined;
    if (typeof objection === 'string') return objection || 'no reason was given';
    return `${guardName} returned a ${typeof objection}; it must return a reason to refuse, or nothing`;
  } catch (error) {
    if (isToolError(error)) return error.message;
    throw error;
  }
}
