/** The limits of the reader, some of which `webFetch` shares. */

export const MB = 2 ** 20;

export const MAX_DOCUMENT_BYTES = 50 * MB;
/** The limit on a document's text. It is above that on its bytes, so that no plain text file meets it. */
export const MAX_TEXT_LENGTH = 64_000_000;
/** A part of an Office file becomes one string, and V8's strings end just short of 512 MB. */
export const MAX_UNPACKED_BYTES = 500 * MB;
export const MAX_ARCHIVE_ENTRIES = 65_535;
export const MAX_XML_DEPTH = 1000;
export const MAX_FOLDER_ENTRIES = 100_000;
export const MAX_PATH_LENGTH = 8192;

/** A page's size as JSON. Recording it at most doubles that by escaping, which keeps it within a result's 100 KB. */
export const MAX_PAGE_BYTES = 40_000;
export const DEFAULT_PAGE_LENGTH = 10_000;
export const DEFAULT_PAGE_ENTRIES = 200;
export const MAX_PAGE_ENTRIES = 1000;

/** The hungriest ordinary document, 50 MB of HTML table, needs about 2 GB. */
export const MAX_PARSER_BYTES = 3072 * MB;
export const MAX_PARSERS = 4;
/** Each download holds a whole document in the worker's memory while it waits for a parser. */
export const MAX_DOWNLOADS = 8;

export const MAX_CACHED_LENGTH = 100_000_000;
export const MAX_CACHED_DOCUMENTS = 1000;
/** How long a URL's text is served without asking the server again. */
export const URL_CACHE_MS = 600_000;

/** A span of a few bytes could otherwise ask for any number of empty cells. */
export const MAX_PADDED_COLUMNS = 100;
/** The next two limits are Excel's own. */
export const MAX_SHEET_COLUMNS = 16_384;
export const MAX_CHART_POINTS = 1_048_576;
