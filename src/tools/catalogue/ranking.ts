import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type MiniSearch from 'minisearch';
import type { Tool } from '../tool.js';

const indexes = new LRUCache<string, MiniSearch>({ max: 8 });

export async function rank(tools: readonly Tool[], query: string): Promise<Tool[]> {
  const { default: Index } = await import('minisearch');
  const key = createHash('sha256')
    .update(JSON.stringify(tools.map(({ name, description }) => [name, description])))
    .digest('hex');
  let index = indexes.get(key);
  if (!index) {
    index = new Index({ fields: ['name', 'description'] });
    index.addAll(tools.map(({ name, description }, id) => ({ id, name, description })));
    indexes.set(key, index);
  }
  return index.search(query).flatMap(({ id }) => tools[id] ?? []);
}
