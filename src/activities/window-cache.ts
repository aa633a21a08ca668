import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Preamble, WindowMessage } from '../core/messages.js';
import type { ActivityName, CallModelInput, WindowDelta } from '../core/protocol.js';
import type { HistorySource } from '../history/source.js';

/** All that the model is sent at one step. */
export interface ModelWindow {
  /** Absent only for the empty window. */
  hash?: string;
  preamble: Preamble;
  messages: readonly WindowMessage[];
  /** Characters of JSON. */
  size: number;
}

interface Link {
  delta: WindowDelta;
  hash: string;
  size: number;
}

const EMPTY: ModelWindow = { preamble: { instructions: '', tools: [] }, messages: [], size: 0 };

const MAX_CACHED_CHARACTERS = 64_000_000;
const MAX_CACHED_WINDOWS = 5_000;

/**
 * Rebuilds the model's window from a step's delta. Each delta names the hash of the window that it extends, so the
 * deltas in an execution's history form a chain, and a worker with nothing cached arrives at the very same window.
 */
export class WindowCache {
  private readonly byExecution = new LRUCache<string, ModelWindow>({
    max: MAX_CACHED_WINDOWS,
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: ({ size }) => size,
  });

  async extend(history: HistorySource, delta: WindowDelta): Promise<Required<ModelWindow>> {
    const key = JSON.stringify(history.execution);
    const cached = this.byExecution.get(key) ?? EMPTY;
    const newest = toLink(delta);
    // An earlier attempt at this step ran here.
    if (cached.hash === newest.hash) return { ...cached, hash: newest.hash };

    const chain = await readChain(history, newest, cached.hash);
    const base = chain[0]?.delta.prefix === undefined ? EMPTY : cached;
    const window = {
      hash: newest.hash,
      preamble: chain.findLast((link) => link.delta.preamble)?.delta.preamble ?? base.preamble,
      messages: base.messages.concat(chain.flatMap((link) => link.delta.messages)),
      size: chain.reduce((size, link) => size + link.size, base.size),
    };
    this.byExecution.set(key, window);
    return window;
  }
}

/** The links from the cached window, or else from the window's start, to the newest. Oldest first. */
async function readChain(history: HistorySource, newest: Link, cachedHash: string | undefined): Promise<Link[]> {
  const chain = [newest];
  let wanted = newest.delta.prefix;
  const isWhole = (): boolean => wanted === undefined || wanted === cachedHash;
  if (isWhole()) return chain;
  for await (const event of history.backward()) {
    const { activityType, input } = event.activityTaskScheduledEventAttributes ?? {};
    if (activityType?.name !== ('pawl.callModel' satisfies ActivityName)) continue;
    const link = toLink((await history.decode<CallModelInput>(input?.payloads)).delta);
    if (link.hash !== wanted) continue;
    chain.push(link);
    wanted = link.delta.prefix;
    if (isWhole()) return chain.reverse();
  }
  throw new Error(`The run's history holds no window with the hash ${wanted}.`);
}

function toLink(delta: WindowDelta): Link {
  const json = JSON.stringify(delta);
  return { delta, hash: createHash('sha256').update(json).digest('base64url').slice(0, 22), size: json.length };
}
