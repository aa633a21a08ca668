import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { isObject } from '../../core/json.js';
import { isFile } from './files.js';
import type { Signature } from './signature.js';

/** Raise it whenever a manifest that was written before would be read wrongly. */
const VERSION = 1;
export const MAX_MANIFEST_BYTES = 16_000_000;

/** Its paths are relative to its own folder, and it holds no time, so that a build can be repeated exactly. */
interface Manifest {
  version: number;
  source: string;
  /** A hash of each file that the signatures were read from. */
  inputs: Record<string, string>;
  functions: Signature[];
}

/** The text of a manifest that is to be saved at `path`. */
export function formatManifest(path: string, source: string, inputs: string[], functions: Signature[]): string {
  const toRelative = (file: string): string => relative(dirname(path), file).replaceAll(sep, '/');
  const manifest: Manifest = {
    version: VERSION,
    source: toRelative(source),
    inputs: Object.fromEntries(inputs.map((file) => [toRelative(file), hashOf(file)])),
    functions,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

/** `fault` completes the sentence "The manifest …". `source` is given if it is known to be there. */
export function readManifest(path: string): { functions: Signature[] } | { fault: string; source?: string } {
  if (!isFile(path)) return { fault: 'is missing' };
  if (statSync(path).size > MAX_MANIFEST_BYTES) return { fault: `is larger than ${MAX_MANIFEST_BYTES} bytes` };
  const manifest = parse(readText(path));
  if (isObject(manifest) && typeof manifest.version === 'number' && manifest.version !== VERSION) {
    return { fault: `has version ${manifest.version}, and this Pawl reads version ${VERSION}` };
  }
  if (!isManifest(manifest)) return { fault: 'is damaged, or is not JSON in UTF-8' };
  const source = resolve(dirname(path), manifest.source);
  for (const [name, hash] of isFile(source) ? Object.entries(manifest.inputs) : []) {
    const file = resolve(dirname(path), name);
    // A deployment may keep its source and still drop its tsconfig.json and its packages of types.
    if (isFile(file) && hashOf(file) !== hash) return { fault: `is out of date, as ${file} has changed`, source };
  }
  return { functions: manifest.functions };
}

function readText(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}

/** A checkout may change line endings, which changes no type. */
function hashOf(path: string): string {
  return createHash('sha256').update(readText(path).replaceAll('\r\n', '\n')).digest('base64url');
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isManifest(value: unknown): value is Manifest {
  if (!isObject(value) || value.version !== VERSION || typeof value.source !== 'string') return false;
  return isObject(value.inputs) && Array.isArray(value.functions) && value.functions.every(isSignature);
}

function isSignature(value: unknown): boolean {
  if (!isObject(value) || typeof value.name !== 'string' || !Array.isArray(value.required)) return false;
  const { parameters, schema, fault } = value;
  if (parameters !== undefined && !(Array.isArray(parameters) && parameters.every(isParameter))) return false;
  return typeof fault === 'string' || (parameters !== undefined && isObject(schema));
}

function isParameter(value: unknown): boolean {
  if (!isObject(value)) return false;
  if (value.kind === 'fields') return value.names === undefined || Array.isArray(value.names);
  return value.kind === 'context' || (['field', 'rest'].includes(String(value.kind)) && typeof value.name === 'string');
}
