import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { isObject } from '../../json/values.js';
import { isFile } from '../../system/paths.js';
import type { Signature } from './signature.js';

/** Raise it whenever a manifest that was written before would be read wrongly. */
const VERSION = 1;
export const MAX_MANIFEST_BYTES = 16_000_000;

/** A manifest's paths are relative to its own folder, and it holds no time, so that a build can be repeated exactly. */
interface Manifest {
  version: number;
  source: string;
  /** A hash of each file that the signatures were read from. */
  inputs: Record<string, string>;
  /** A hash of each file that they had been compiled to. */
  outputs: Record<string, string>;
  functions: Signature[];
}

/** The files that a manifest stands for. */
interface BuildFiles {
  source: string;
  inputs: string[];
  outputs: string[];
}

/** `fault` completes the sentence "The manifest …". */
type ManifestReading =
  { functions: Signature[]; source: string; outputs: string[] } | { fault: string; source?: string };

/** The text of a manifest that is to be saved at `path`. */
export function formatManifest(path: string, { source, inputs, outputs }: BuildFiles, functions: Signature[]): string {
  const toRelative = (file: string): string => relative(dirname(path), file).replaceAll(sep, '/');
  const hashesOf = (files: string[]): Record<string, string> =>
    Object.fromEntries(files.map((file) => [toRelative(file), hashOf(file)]));
  const manifest: Manifest = {
    version: VERSION,
    source: toRelative(source),
    inputs: hashesOf(inputs),
    outputs: hashesOf(outputs),
    functions,
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}

export function readManifest(path: string): ManifestReading {
  if (!isFile(path)) return { fault: 'is missing' };
  if (statSync(path).size > MAX_MANIFEST_BYTES) return { fault: `is larger than ${MAX_MANIFEST_BYTES} bytes` };
  const manifest = parse(readText(path));
  if (isObject(manifest) && typeof manifest.version === 'number' && manifest.version !== VERSION) {
    return { fault: `has version ${manifest.version}, and this Pawl reads version ${VERSION}` };
  }
  if (!isManifest(manifest)) return { fault: 'is damaged, or is not JSON in UTF-8' };
  const toAbsolute = (name: string): string => resolve(dirname(path), name);
  const source = toAbsolute(manifest.source);
  for (const [name, hash] of Object.entries({ ...(isFile(source) && manifest.inputs), ...manifest.outputs })) {
    const file = toAbsolute(name);
    // A deployment may keep its source and still drop its tsconfig.json and its packages of types.
    if (isFile(file) && hashOf(file) !== hash) return { fault: `is out of date, as ${file} has changed`, source };
  }
  return { functions: manifest.functions, source, outputs: Object.keys(manifest.outputs).map(toAbsolute) };
}

function readText(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}

/** A checkout may change line endings, which changes neither types nor code. */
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
  if (!isObject(value.inputs) || !isObject(value.outputs)) return false;
  return Array.isArray(value.functions) && value.functions.every(isSignature);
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
