/** A turn gives up on a server sooner, but one that `npx` is still fetching should be there for the next. */
export const CONNECT_MS = 60_000;
/** How long the probe for the stateless revision is awaited at first. Some older servers never answer it. */
export const PROBE_MS = { stdio: 2_000, http: 5_000 };
/** The time for a stateless server to agree to announce changes. No request waits for that. */
export const SUBSCRIBE_MS = 5_000;
/** The time for all the pages of a listing together. */
export const LIST_MS = 60_000;
/** A process that is silent for this long, after a request to it was given up, has hung. */
export const PING_MS = 60_000;
export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;

export const MAX_PAGES = 500;
export const MAX_LISTED_TOOLS = 5_000;
export const MAX_SCHEMA_BYTES = 200_000;
export const MAX_DESCRIPTION_BYTES = 16_000;
/** How deep schemas and results may nest, as recursive functions walk them. */
export const MAX_DEPTH = 64;

/** The age limit holds for servers that announce changes too, since some promise that and have no means to. */
export const MAX_LISTING_AGE_MS = 30_000;
/** A server may ask for a shorter age, down to this. */
export const MIN_LISTING_AGE_MS = 1_000;
/** How long a new listing is awaited when there is an earlier one to fall back on. */
export const RELIST_PATIENCE_MS = 5_000;

/** The limits on the connections to each server whose headers differ by user. */
export const POOL_LIMITS = { maxSize: 256, idleMs: 5 * 60_000 };
