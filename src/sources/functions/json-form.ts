/** Which types cannot come from JSON. Each answer completes the sentence `parameter "when" …`. */
import type { ts } from 'ts-morph';
import type { Json } from '../../json/values.js';
import type { Compiler } from './compiler.js';
import { isContextType } from './context-type.js';

const ADVICE: Record<string, string> = {
  AbortSignal: 'Take a ToolContext and use its signal',
  Date: 'Take a string with "@format date-time"',
  Map: 'Take a Record',
  Set: 'Take an array',
  URL: 'Take a string with "@format uri"',
  bigint: 'Take a number, or a string of digits',
};

export function noJsonForm({ checker }: Compiler, type: ts.Type, kind = 'the type'): string {
  const name = checker.typeToString(type);
  const advice = ADVICE[type.getSymbol()?.name.replace(/^Readonly/, '') ?? name] ?? 'Take plain data instead';
  return `has ${kind} ${name}, which has no JSON form. ${advice}, or give the function an "input" schema`;
}

/** Looks at the object itself, and not at what it holds. */
export function findObjectFault(compiler: Compiler, type: ts.Type): string | undefined {
  const { ts } = compiler;
  if (isContextType(compiler, type)) return 'is the context, which must be a parameter of its own. Move it there';
  if (type.getCallSignatures().length + type.getConstructSignatures().length > 0) {
    return noJsonForm(compiler, type, 'the function type');
  }
  for (const part of type.isIntersection() ? type.types : [type]) {
    const { flags = 0, declarations = [] } = part.getSymbol() ?? {};
    if (flags & ts.SymbolFlags.Class) return noJsonForm(compiler, part, 'the class type');
    // The standard library declares a class as an interface beside a `var`.
    const isBuiltIn = flags & ts.SymbolFlags.Interface && flags & ts.SymbolFlags.FunctionScopedVariable;
    if (isBuiltIn || part.getProperties().some((property) => property.flags & ts.SymbolFlags.Method)) {
      return noJsonForm(compiler, part);
    }
    // An interface whose base is missing would only seem to have fewer properties.
    const bases = declarations
      .filter(ts.isInterfaceDeclaration)
      .flatMap(({ heritageClauses }) => heritageClauses ?? []);
    const fault = bases.map((base) => findUnresolved(compiler, base)).find(Boolean);
    if (fault) return fault;
  }
  return undefined;
}

/** The checker stands in for a type that it cannot find with an `any` of its own. */
export function isUnresolved({ ts, checker }: Compiler, type: ts.Type): boolean {
  return (type.flags & ts.TypeFlags.Any) !== 0 && type !== checker.getAnyType();
}

export function unresolved(name: string): string {
  return `uses ${name}, which cannot be resolved. Check its import, and "paths" and "types" in tsconfig.json`;
}

/** Searches what was written, since `Omit<Missing, 'id'>` resolves to a type that takes anything. */
export function findUnresolved(compiler: Compiler, node: ts.Node | undefined): string | undefined {
  const { ts, checker } = compiler;
  if (!node) return undefined;
  const isName = ts.isTypeReferenceNode(node) || ts.isExpressionWithTypeArguments(node) || ts.isImportTypeNode(node);
  const inner = node.forEachChild((child) => findUnresolved(compiler, child));
  if (inner || !isName || !isUnresolved(compiler, checker.getTypeFromTypeNode(node))) return inner;
  return unresolved(`the type ${node.getText()}`);
}

/** The one value that a type allows, if it allows only one. */
export function valueOfType({ ts, checker }: Compiler, type: ts.Type): Json | undefined {
  if (type.isStringLiteral()) return type.value;
  if (type.isNumberLiteral()) return Number.isFinite(type.value) ? type.value : undefined;
  if (type.flags & ts.TypeFlags.BooleanLiteral) return checker.typeToString(type) === 'true';
  return type.flags & ts.TypeFlags.Null ? null : undefined;
}

/** The value of an expression, if it can be known without running it. */
export function valueOfExpression(compiler: Compiler, node: ts.Expression): Json | undefined {
  const { ts, checker } = compiler;
  if (ts.isAssertionExpression(node) || ts.isSatisfiesExpression(node) || ts.isParenthesizedExpression(node)) {
    return valueOfExpression(compiler, node.expression);
  }
  if (ts.isArrayLiteralExpression(node)) {
    const items = node.elements.map((item) => valueOfExpression(compiler, item));
    return items.every((item) => item !== undefined) ? items : undefined;
  }
  if (ts.isObjectLiteralExpression(node)) {
    const entries = node.properties.map((property) =>
      ts.isPropertyAssignment(property) && !ts.isComputedPropertyName(property.name)
        ? [property.name.text, valueOfExpression(compiler, property.initializer)]
        : [],
    );
    return entries.every(([, value]) => value !== undefined) ? Object.fromEntries(entries) : undefined;
  }
  // A spread has the type of its items, and a call must still be made.
  if (ts.isSpreadElement(node) || ts.isCallExpression(node)) return undefined;
  return valueOfType(compiler, checker.getTypeAtLocation(node));
}
