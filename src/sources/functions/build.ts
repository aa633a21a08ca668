import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { ts } from 'ts-morph';
import { PawlError } from '../../errors/errors.js';
import { isFile } from '../../system/paths.js';
import { type Compiler, compile } from './compiler.js';
import { foldersAbove, locate, twinsOf } from './files.js';
import { formatManifest, MAX_MANIFEST_BYTES } from './manifest.js';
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

/**
 * The files that a module has been compiled to in `folder`, with those of its imports, from which it may re-export a
 * function. It throws if one was compiled from an earlier source.
 */
function findOutputs(compiler: Compiler, folder: string): string[] {
  const { program, file } = compiler;
  const own = program.getSourceFiles().filter(({ isDeclarationFile }) => !isDeclarationFile);
  const outputs = own.flatMap((source) => {
    const [output] = twinsOf(resolve(folder, relative(dirname(file.fileName), source.fileName)));
    if (!output || !isFile(output)) return [];
    if (!isBehind(compiler, source, output)) return output;
    const fault = `${output} is older than ${source.fileName}, and its functions have other parameters`;
    throw new PawlError('invalid_definition', `${fault}. Compile it again, and then run "pawl build".`);
  });
  return [...new Set(outputs)].sort();
}

/** Neither sign is enough alone: a checkout touches a source without changing it, and a minifier renames parameters. */
function isBehind(compiler: Compiler, source: ts.SourceFile, output: string): boolean {
  const { ts } = compiler;
  if (statSync(output).mtimeMs >= statSync(source.fileName).mtimeMs) return false;
  const parsed = ts.createSourceFile(output, readFileSync(output, 'utf8'), ts.ScriptTarget.ESNext);
  const compiled = parameterLists(compiler, parsed);
  // A compiler adds functions of its own, so the lists need only appear in the same order.
  let next = 0;
  return parameterLists(compiler, source).some((list) => {
    next = compiled.indexOf(list, next) + 1;
    return next === 0;
  });
}

/** The names of the parameters of each function that is not inside another. */
function parameterLists(compiler: Compiler, node: ts.Node): string[] {
  const { ts } = compiler;
  if (ts.isFunctionLike(node)) {
    const names = node.parameters.map(({ name }) => (ts.isIdentifier(name) ? name.text : '{}'));
    return 'body' in node && node.body ? [names.filter((name) => name !== 'this').join()] : [];
  }
  const lists: string[] = [];
  node.forEachChild((child) => void lists.push(...parameterLists(compiler, child)));
  return lists;
}
