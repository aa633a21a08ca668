/** The two tools that stand in for a large catalogue, and what the first of them answers. */
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { type DoneMove, failure } from '../../core/calls.js';
import type { ToolSpec } from '../../core/messages.js';
import { CALL_TOOL, SEARCH_TOOLS } from '../../core/messages.js';
import { schemasIn } from '../../json/schema.js';
import { type JsonObject, jsonBytes } from '../../json/values.js';
import { fitText, preview } from '../../text/fit.js';
import type { Connector, ToolListing } from '../source.js';
import { findSchemaFault, type Tool } from '../tool.js';
import type { ToolIndex } from './tool-index.js';

const MAX_QUERY_LENGTH = 1_000;
const MAX_NAMED_CONNECTORS = 20;
const HITS = 5;
/** Further hits come by name alone, which costs little and saves a second guess at the words. */
const RUNNERS_UP = 10;
/** A search is made often, so it takes less of the context than another result may. */
const MAX_HITS_BYTES = 20_000;

export const ROUTING_FAULT =
  `${CALL_TOOL} takes "name", the name of a tool that ${SEARCH_TOOLS} gave, and "input", an object of that tool's ` +
  'arguments. It takes nothing else.';

export function searchSpecs(tools: readonly Tool[], connectors: ReadonlyMap<string, Connector>): ToolSpec[] {
  const used = new Set(tools.flatMap(({ internals }) => internals.policy.origin?.connector ?? []));
  const sources = [...used]
    .slice(0, MAX_NAMED_CONNECTORS)
    .map((name) => `\n- ${preview(`${name}: ${connectors.get(name)?.description ?? ''}`, 160).replace(/:$/, '')}`);
  return [
    {
      name: SEARCH_TOOLS,
      description:
        `Search the ${tools.length} tools that you can use. It gives the best matches, with their input schemas. ` +
        `Run one with ${CALL_TOOL}.${sources.length > 0 ? ' Among their sources are:' : ''}${sources.join('')}`,
      schema: {
        type: 'object',
        properties: {
          query: { type: 'string', description: 'What you want to do, in a few words, or a tool’s name.' },
        },
        required: ['query'],
      },
    },
    {
      name: CALL_TOOL,
      description: `Run a tool that ${SEARCH_TOOLS} has found.`,
      schema: {
        type: 'object',
        properties: {
          name: { type: 'string' },
          input: { type: 'object', additionalProperties: true, description: 'The arguments, as its schema describes.' },
        },
        required: ['name'],
        additionalProperties: false,
      },
    },
  ];
}

/** The result of a search, within `roomBytes`. A tool's name as the query gives that tool alone, with all the room. */
export async function search(
  { query }: JsonObject,
  { tools, faults }: ToolListing,
  roomBytes: number,
): Promise<DoneMove> {
  if (typeof query !== 'string' || query.trim() === '') return failure('"query" must be a few words of text.');
  const exact = tools.find(({ name }) => name === query.trim());
  const ranked = exact ? [exact] : await rank(tools, query.slice(0, MAX_QUERY_LENGTH));
  const usable = ranked.slice(0, HITS + RUNNERS_UP).filter((tool, at) => at >= HITS || !findSchemaFault(tool));
  const hits = usable.slice(0, HITS);
  // The JSON is itself recorded as a string, where its quotation marks take two bytes.
  const share = (exact ? roomBytes * 0.8 : Math.min(roomBytes * 0.6, MAX_HITS_BYTES)) / hits.length;
  const answer = {
    tools: hits.map((tool) => describe(tool, share, exact !== undefined)),
    ...(usable.length > HITS && { alsoFound: usable.slice(HITS).map(({ name }) => name) }),
    ...(hits.length === 0 && { note: (exact && findSchemaFault(exact)) ?? 'Nothing matches. Try other words.' }),
    ...(faults.some(({ tool }) => !tool) && { outOfReach: [...new Set(faults.map(({ connector }) => connector))] }),
  };
  return { kind: 'done', content: fitText(JSON.stringify(answer), roomBytes), isError: false };
}

/** The fullest account of a tool that fits. */
function describe(tool: Tool, maxBytes: number, isLastResort: boolean): object {
  const { name, description } = tool;
  if (findSchemaFault(tool)) return { name };
  const whole = { name, description, input: tool.schema };
  if (jsonBytes(whole) <= maxBytes) return whole;
  const note = isLastResort ? undefined : 'Search for its name to see all of its schema.';
  const brief = { name, description: preview(description, 300), note };
  const bare = { ...brief, input: withoutProse(tool.schema) };
  return isLastResort || jsonBytes(bare) <= maxBytes ? bare : brief;
}

function withoutProse(schema: JsonObject): JsonObject {
  const copy = structuredClone(schema);
  for (const node of schemasIn(copy)) for (const key of ['description', 'title', 'examples']) delete node[key];
  return copy;
}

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
