import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PawlError } from '../../errors/errors.js';
import { isFile } from '../../system/paths.js';
import { compile } from './compiler.js';
import type { ModuleFiles } from './files.js';
import { readManifest } from './manifest.js';
import { readSignatures } from './read-signatures.js';
import type { Signature } from './signature.js';

/** Tells JavaScript that was written with types from JavaScript that has lost them to a compiler. */
const JSDOC_TYPES = /@(param|type|typedef)\s*\{|@ts-check/;

/** Signatures, with the one file that they are true of. Its twin may take its arguments in another order. */
export interface Described {
  module: string;
  signatures: Signature[];
}

/** Takes the signatures from a manifest that is up to date, or else from the source. */
export function findSignatures({ module, source, manifest }: ModuleFiles): Described {
  const read = readManifest(manifest);
  if ('functions' in read) {
    if (!source || read.outputs.includes(module)) return { module, signatures: read.functions };
    return source === read.source ? { module: source, signatures: read.functions } : readSource(source);
  }
  if (source) return readSource(source);
  const isSource = isFile(manifest) ? read.source === module : JSDOC_TYPES.test(readFileSync(module, 'utf8'));
  if (isSource) return readSource(module);
  const command = `npx pawl build ${read.source ?? '<its TypeScript source>'} --out-dir ${dirname(manifest)}`;
  const otherwise = isFile(manifest)
    ? ''
    : ' If it is not compiled, give its parameters types in JSDoc, or add "// @ts-check".';
  throw new PawlError(
    'invalid_definition',
    `The types of ${module} come from ${manifest}, which ${read.fault}. Run "${command}".${otherwise}`,
  );
}

function readSource(module: string): Described {
  return { module, signatures: readSignatures(compile(module)) };
}
