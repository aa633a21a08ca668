import { basename, dirname, join, relative, resolve } from 'node:path';
import { PawlError } from '../../errors/errors.js';
import { isFile } from '../../system/paths.js';
import { type Compiler, compile } from './compiler.js';
import { foldersAbove, locate, twinsOf } from './files.js';
import { formatManifest, MAX_MANIFEST_BYTES } from './manifest.js';
import { findOutputs } from './outputs.js';
import { readSignatures } from './read-signatures.js';
import type { Signature } from './signature.js';

export interface Build {
  /** Where the manifest belongs: beside the module that will be run. */
  path: string;
  text: string;
  functions: Signature[];
  /** Whether the compiled module was there, so that a later change to it will be noticed. */
  isCompiled: boolean;
}

/** Makes the manifest of a module, and writes nothing. */
export function buildManifest(file: string, outDir?: string): Build {
  const { module, source = module, manifest } = locate(file);
  const compiler = compile(source);
  const functions = readSignatures(compiler);
  const path = resolve(outDir ?? findOutputFolder(compiler, source), basename(manifest));
  const outputs = findOutputs(compiler, dirname(path));
  const isCompiled = twinsOf(join(dirname(path), basename(source))).some((twin) => outputs.includes(twin));
  const text = formatManifest(path, { source, inputs: inputsOf(compiler), outputs }, functions);
  if (Buffer.byteLength(text) <= MAX_MANIFEST_BYTES) return { path, text, functions, isCompiled };
  const fault = `The manifest of ${source} would be larger than ${MAX_MANIFEST_BYTES} bytes`;
  throw new PawlError('invalid_definition', `${fault}. Split the module.`);
}

/** A package stands for its many files by its package.json, which changes with its version. */
function inputsOf({ program, configFiles }: Compiler): string[] {
  const files = program
    .getSourceFiles()
    .map(({ fileName }) => fileName.replace(/^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)\/.*$/, '$1/package.json'));
  return [...new Set([...files, ...configFiles])].filter(isFile).sort();
}

function findOutputFolder({ options: { outDir, rootDir, noEmit } }: Compiler, source: string): string {
  if (!outDir || noEmit) return dirname(source);
  const outputFrom = (root: string): string => join(outDir, relative(root, source));
  if (rootDir) return dirname(outputFrom(rootDir));
  // The default root differs between versions of TypeScript, so only the compiled file can tell.
  const compiled = foldersAbove(source)
    .toReversed()
    .flatMap((root) => twinsOf(outputFrom(root)).slice(0, 1))
    .find(isFile);
  if (compiled) return dirname(compiled);
  const advice = 'Compile it first, set "rootDir" in tsconfig.json, or name the folder with --out-dir';
  throw new PawlError('invalid_argument', `Cannot tell where in ${outDir} ${source} is compiled to. ${advice}.`);
}
