import type { ts } from 'ts-morph';
import type { Compiler } from './compiler.js';

const CONTEXT_NAMES = ['ToolContext', 'RunContext'];
const CONTEXT_FILE = /\/(src\/tools\/context\.ts|dist\/tools\/context\.d\.ts)$/;

/**
 * Whether a type is Pawl's context, or is made from it. A property keeps its declaration through an alias, `Pick`,
 * `Omit` and `extends`, which a type's name does not.
 */
export function isContextType(compiler: Compiler, type: ts.Type): boolean {
  const { ts, checker } = compiler;
  const apparent = checker.getApparentType(type);
  if (apparent.isUnion()) return apparent.types.some((member) => isContextType(compiler, member));
  const isInherited = apparent
    .getProperties()
    .flatMap(({ declarations = [] }) => declarations)
    .some(
      ({ parent }) =>
        ts.isInterfaceDeclaration(parent) &&
        CONTEXT_NAMES.includes(parent.name.text) &&
        CONTEXT_FILE.test(parent.getSourceFile().fileName),
    );
  // An interface may declare again all that it inherits.
  return isInherited || (apparent.getBaseTypes() ?? []).some((base) => isContextType(compiler, base));
}
