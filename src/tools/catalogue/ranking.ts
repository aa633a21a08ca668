import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Tool } from '../tool.js';
import type { ToolIndex } from './tool-index.js';

/** Runs that allow the same tools share an index. */
const indexes = new LRUCache<string, Promise<ToolIndex>>({ max: 8 });

/** The tools that match a query, best first. */
export async function rank(tools: readonly Tool[], query: string): Promise<Tool[]> {
  const { ToolIndex } = await import('./tool-index.js');
  const hash = createHash('sha256');
  for (const { name, description } of tools) hash.update(`${name} ${description}\0`);
  const key = hash.digest('hex');
  const index = indexes.get(key) ?? ToolIndex.of(tools);
  indexes.set(key, index);
  return (await index).search(query).flatMap((place) => tools[place] ?? []);
}
