/** A turn gives up on a server sooner, but one that `npx` is still fetching should be there for the next. */
export const CONNECT_MS = 60_000;
/** For all the pages of a listing together. */
export const LIST_MS = 60_000;
/** A process that is silent for this long, after a request to it was given up, has hung. */
export const PING_MS = 60_000;
export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;

export const MAX_PAGES = 500;
export const MAX_LISTED_TOOLS = 5_000;
export const MAX_SCHEMA_BYTES = 200_000;
export const MAX_DESCRIPTION_BYTES = 16_000;

/** This holds for servers that announce changes too, since a stateless one promises that and has no means to. */
export const MAX_LISTING_AGE_MS = 30_000;
/** How long a new listing is awaited when there is an earlier one to fall back on. */
export const RELIST_PATIENCE_MS = 5_000;

/** For each server whose headers differ by user. */
export const POOL_LIMITS = { maxSize: 256, idleMs: 5 * 60_000 };
