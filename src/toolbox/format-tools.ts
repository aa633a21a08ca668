import { PawlError } from '../errors/errors.js';
import { wellFormed } from '../models/well-formed.js';
import type { Declared, Tools } from './definitions.js';
import { contextOf, formatOf, PROVIDERS } from './providers.js';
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
