import { pathToFileURL } from 'node:url';
import { isObject, type JsonObject } from '../../../json/values.js';
import { withinTime } from '../../../system/within-time.js';
import { preview } from '../../../text/fit.js';
import { type DocumentSource, isRemote } from '../options.js';
import { asText, type Document, documentError, nodesIn } from './document.js';
import { type ReadOptions, readData } from './read.js';

/** The limit for all files together. It is below the connector's own, so that the next turn can begin afresh. */
const MAX_LOAD_MS = 25_000;

export function loadDocument(source: DocumentSource, options: ReadOptions): Promise<Document> {
  const timeoutError = (): Error => new Error(`The document could not be read within ${MAX_LOAD_MS} ms.`);
  const limits = { timeoutMs: MAX_LOAD_MS, timeoutError, signal: options.signal };
  return withinTime((signal) => load(source, { ...options, signal }), limits);
}

async function load({ spec, allowRefs }: DocumentSource, options: ReadOptions): Promise<Document> {
  const { data, url } = spec instanceof URL ? await readData(spec, options) : { data: spec, url: undefined };
  const given = (isObject(data) ? data : {}) as JsonObject;
  const document = { root: given, version: versionOf(given), url: url && isRemote(url) ? url : undefined };
  // Bringing files in visits every reference, which takes seconds in a large document.
  if (allowRefs.length === 0 || !refersOutside(given)) return { ...document, unread: new Map() };

  const { bundleRefs } = await import('./outside-refs.js');
  const root = url ? given : structuredClone(given);
  // The references of an object start from the working directory.
  const base = url ?? pathToFileURL('document');
  return { ...document, root, unread: await bundleRefs(root, base, allowRefs, options) };
}

/** YAML reads an unquoted `2.0` or `3.0` as a number, which has no ".0". */
function versionOf(root: JsonObject): Document['version'] {
  const stated = asText(root.openapi ?? root.swagger);
  if (/^2(\.0)?$/.test(stated)) return '2.0';
  if (/^3($|\.0($|\.))/.test(stated)) return '3.0';
  if (/^3\.1($|\.)/.test(stated)) return '3.1';
  if (/^3\.2($|\.)/.test(stated)) return '3.2';
  const fault = stated ? `is of version ${preview(stated, 20)}` : 'has no "openapi" or "swagger" field';
  throw documentError(`The document ${fault}. Give "spec" a Swagger 2.0 or an OpenAPI 3.0 to 3.2 document.`);
}

function refersOutside(root: JsonObject): boolean {
  for (const { $ref } of nodesIn(root)) if (typeof $ref === 'string' && !$ref.startsWith('#')) return true;
  return false;
}
