import { findUnmet } from '../core/call-order.js';
import { findStopFault } from '../core/calls.js';
import type { Tool } from '../tools/tool.js';
import type { ToolCall } from './calls.js';
import type { Declared, Tools } from './definitions.js';
import { type Reply, readReply } from './read-reply.js';
import { listTools } from './registry.js';
import type { Provider } from './shapes.js';

/**
 * The calls in a provider's response, or in the list of all the events of a streamed one. Given the `tools`, names
 * that were changed for the provider are mapped back; otherwise they stay as sent, which `runTools` takes too.
 * It throws if the response is another provider's, reports an error or is a stream that ended early.
 */
export function extractToolCalls(response: unknown, provider: Provider, tools?: Tools<Declared>): ToolCall[] {
  const listed = tools === undefined ? undefined : listTools(tools);
  return callsIn(readReply(response, provider, listed ?? []), listed, new Set());
}

export function callsIn(
  { calls, stop }: Reply,
  tools: readonly Tool[] | undefined,
  succeeded: ReadonlySet<string>,
): ToolCall[] {
  return calls.map(({ id, name, input, fault: argumentFault }): ToolCall => {
    const tool = tools?.find((candidate) => candidate.name === name);
    const fault = findStopFault(stop) ?? argumentFault;
    return {
      id,
      name,
      type: tools && !tool ? 'unknown' : 'local',
      payload: structuredClone(input),
      graphApproved: !tool || findUnmet(tool.internals.policy, succeeded) === undefined,
      ...(fault !== undefined && { fault }),
    };
  });
}
