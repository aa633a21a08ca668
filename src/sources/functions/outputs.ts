import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import type { ts } from 'ts-morph';
import { PawlError } from '../../errors/errors.js';
import { isFile } from '../../system/paths.js';
import type { Compiler } from './compiler.js';
import { twinsOf } from './files.js';

/**
 * The files that a module has been compiled to in `folder`, with those of its imports, from which it may re-export a
 * function. It throws if one was compiled from an earlier source.
 */
export function findOutputs(compiler: Compiler, folder: string): string[] {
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
