/** The two functions that work without a toolbox: one writes the tools for a request, the other reads its calls. */
import { findUnmet } from '../core/call-order.js';
import { findStopFault } from '../core/calls.js';
import { PawlError } from '../errors/errors.js';
import { wellFormed } from '../models/well-formed.js';
import type { Tool } from '../tools/tool.js';
import type { ToolCall } from './calls.js';
import type { Declared, Tools } from './definitions.js';
import { contextOf, formatOf, PROVIDERS } from './providers.js';
import { type Reply, readReply } from './read-reply.js';
import { listTools } from './registry.js';
import type { Provider, ToolFor } from './shapes.js';

/**
 * The tools as a provider's request takes them, with names and schemas fitted to its rules. It throws if two share a
 * name, or if there are more than the provider takes.
 */
export function formatTools<P extends Provider>(tools: Tools<Declared>, provider: P): ToolFor<P>[] {
  const format = formatOf(provider);
  const listed = listTools(tools);
  const { maxTools = listed.length } = PROVIDERS[provider];
  if (listed.length > maxTools) {
    const fault = `There are ${listed.length} tools, and "${provider}" takes ${maxTools} in one request`;
    throw new PawlError('invalid_argument', `${fault}. Offer fewer.`);
  }
  // Adapted schemas are cached, and the caller is free to change what it gets.
  return structuredClone(wellFormed(format.writeTools(contextOf(listed)))) as unknown as ToolFor<P>[];
}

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
