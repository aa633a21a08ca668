import type { ts } from 'ts-morph';
import type { Json } from '../../json/values.js';
import type { Compiler } from './compiler.js';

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
