import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../json/values.js';
import { withinTime } from '../../system/within-time.js';
import type { Listing } from '../../tools/public.js';
import {
  LIST_MS,
  MAX_LISTED_TOOLS,
  MAX_LISTING_AGE_MS,
  MAX_PAGES,
  MIN_LISTING_AGE_MS,
  RELIST_PATIENCE_MS,
} from './bounds.js';
import type { RawListing } from './listing.js';
import type { ReconnectingClient } from './reconnecting-client.js';

/** Remembers a server's tools. It gives the same object until they change, and also while the server is away. */
export class ListingCache {
  #last?: { raw: RawListing; listing: Listing };
  #freshUntil = 0;
  #changes = 0;
  #answer?: Promise<Listing>;

  constructor(
    private readonly client: ReconnectingClient,
    private readonly read: (raw: RawListing) => Listing,
  ) {}

  expire(): void {
    this.#freshUntil = 0;
    this.#changes++;
  }

  async get(): Promise<Listing> {
    if (this.#last && Date.now() < this.#freshUntil) return this.#last.listing;
    this.#answer ??= this.#refresh();
    return this.#answer;
  }

  #refresh(): Promise<Listing> {
    const earlier = this.#last?.listing;
    const timeoutError = (): Error => new Error(`It did not list its tools within ${LIST_MS} ms.`);
    const fetched = withinTime((signal) => this.#fetch(signal), { timeoutMs: LIST_MS, timeoutError }).finally(() => {
      this.#answer = undefined;
    });
    if (!earlier) return fetched;
    // A call needs its tool to be found even now, so that it can fail as unsent and be tried again.
    return withinTime(() => fetched, { timeoutMs: RELIST_PATIENCE_MS, timeoutError }).catch(() => earlier);
  }

  /** A change may be announced between two pages. That earns one more try, so that a list that keeps changing still ends. */
  async #fetch(signal: AbortSignal, isRetry = false): Promise<Listing> {
    const changesBefore = this.#changes;
    const { raw, maxAgeMs } = await fetchRawListing(this.client, signal);
    if (!this.#last || !isDeepStrictEqual(raw, this.#last.raw)) {
      this.#last = { raw, listing: this.read(raw) };
    }
    if (this.#changes === changesBefore) this.#freshUntil = Date.now() + maxAgeMs;
    else if (!isRetry) return this.#fetch(signal, true);
    return this.#last.listing;
  }
}

async function fetchRawListing(
  client: ReconnectingClient,
  signal: AbortSignal,
): Promise<{ raw: RawListing; maxAgeMs: number }> {
  let maxAgeMs = MAX_LISTING_AGE_MS;
  let tools: unknown[] = [];
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const params: JsonObject = cursor ? { cursor } : {};
    const { tools: page = [], nextCursor, ttlMs } = await client.request({ method: 'tools/list', params }, signal);
    if (!Array.isArray(page)) throw new Error('It answered tools/list with something other than a list of tools.');
    tools = tools.concat(page);
    // The official servers give 0 unless they are told otherwise, and heeding that would cost a listing for each call.
    if (typeof ttlMs === 'number' && ttlMs > 0) maxAgeMs = Math.min(maxAgeMs, Math.max(ttlMs, MIN_LISTING_AGE_MS));
    cursor = typeof nextCursor === 'string' && !cursors.has(nextCursor) ? nextCursor : undefined;
    if (!cursor || cursors.add(cursor).size >= MAX_PAGES || tools.length >= MAX_LISTED_TOOLS) {
      const isCut = Boolean(cursor) || tools.length > MAX_LISTED_TOOLS;
      return { raw: { description: client.description, tools: tools.slice(0, MAX_LISTED_TOOLS), isCut }, maxAgeMs };
    }
  }
}
