import type { ts } from 'ts-morph';
import type { Doc, Member } from './comment.js';
import type { Compiler } from './compiler.js';
import { findForeignProperty, isContextType } from './context-type.js';
import { docAt, docBefore, docOfMember, mergeDocs } from './jsdoc.js';
import { findObjectFault, findUnresolved, isUnresolved, unresolved, valueOfExpression } from './json-form.js';
import { type Parameter, SignatureFault } from './signature.js';
import { allowsUndefined, type Field, fieldsOf } from './type-schema.js';

/** A parameter, with the fields that it adds to the input. */
export interface Reading {
  parameter: Parameter;
  /** Absent if it is destructured. */
  name?: string;
  fields: Field[];
  /** Why its fields cannot be listed. */
  fault?: string;
}

interface Declared {
  node?: ts.ParameterDeclaration | ts.NamedTupleMember;
  type: ts.Type;
}

/** Throws a `SignatureFault` if it cannot tell where a parameter's value comes from. */
export function readParameters(compiler: Compiler, signature: ts.Signature): Reading[] {
  const readings = signature.parameters
    .flatMap((symbol) => expand(compiler, symbol))
    .map((declared, at) => readParameter(compiler, declared, at));
  const names = readings.flatMap(({ fields }) => fields.map(({ name }) => name));
  const twin = names.find((name, at) => names.indexOf(name) !== at);
  if (twin !== undefined) throw new SignatureFault(`two parameters give the input a field "${twin}". Rename one`);
  return readings;
}

/** A wrapper such as `withRetry(search)` has one rest parameter, whose tuple holds those of what it wraps. */
function expand({ ts, checker }: Compiler, symbol: ts.Symbol): Declared[] {
  const node = symbol.declarations?.find(ts.isParameter);
  const type = checker.getTypeOfSymbol(symbol);
  if (!node?.dotDotDotToken || !checker.isTupleType(type)) return [{ node, type }];
  const tuple = type as ts.TupleTypeReference;
  return checker.getTypeArguments(tuple).map((item, at) => {
    const label = tuple.target.labeledElementDeclarations?.[at];
    // A tuple keeps only the item type of a rest element, so that one is treated as having no name.
    return { node: label?.dotDotDotToken ? undefined : label, type: item };
  });
}

function readParameter(compiler: Compiler, { node, type }: Declared, at: number): Reading {
  const { ts, checker } = compiler;
  const name = node && ts.isIdentifier(node.name) ? node.name.text : undefined;
  const place = name === undefined ? `parameter ${at + 1}` : `parameter "${name}"`;
  if (isContextType(compiler, type)) {
    const foreign = findForeignProperty(compiler, type);
    if (foreign === undefined) return { parameter: { kind: 'context' }, name, fields: [] };
    const advice = 'Take what the model sets in a parameter of its own';
    throw new SignatureFault(`${place} gets the context, which has no property "${foreign}". ${advice}`);
  }
  const fault = findUnresolved(compiler, node?.type) ?? findDoubt(compiler, type, name);
  if (fault) throw new SignatureFault(`${place} ${fault}`);
  if (node && ts.isObjectBindingPattern(node.name)) return readPattern(compiler, node.name, type, place);
  if (!node || name === undefined) throw new SignatureFault(`${place} has no name for the model to use. Give it one`);

  const parameter = ts.isParameter(node) ? node : undefined;
  const initializer = parameter?.initializer;
  const field: Field = {
    name,
    type,
    isOptional: Boolean(initializer ?? node.questionToken ?? node.dotDotDotToken) || allowsUndefined(compiler, type),
    doc: docOfMember(compiler, checker.getSymbolAtLocation(node.name)),
    default: initializer && valueOfExpression(compiler, initializer),
  };
  return { parameter: { kind: node.dotDotDotToken ? 'rest' : 'field', name }, name, fields: [field] };
}

/** Finds a sign that a parameter is meant for the context. Not even an `input` schema may open one to the model. */
function findDoubt(compiler: Compiler, type: ts.Type, name: string | undefined): string | undefined {
  if (isUnresolved(compiler, type)) return unresolved('a type');
  if (type.flags & compiler.ts.TypeFlags.Any)
    return 'has no type, or the type any. Give it one, or unknown for any JSON';
  if (name === 'ctx') return 'would be set by the model. Type it with ToolContext from "pawl", or rename it';
  return undefined;
}

function readPattern(compiler: Compiler, pattern: ts.ObjectBindingPattern, declared: ts.Type, place: string): Reading {
  const { ts, checker } = compiler;
  const type = checker.getApparentType(declared.getNonNullableType());
  const hasFixedFields = !type.isUnion() && checker.getIndexInfosOfType(type).length === 0;
  const fault = hasFixedFields
    ? findObjectFault(compiler, type)
    : 'is destructured, but has no fixed fields. Give it a name, or give the function an "input" schema';
  if (fault) return { parameter: { kind: 'fields' }, fields: [], fault: `${place} ${fault}` };

  const fields = fieldsOf(compiler, type).map((field): Field => {
    const element = pattern.elements.find(({ propertyName, name }) => {
      const key = propertyName ?? name;
      return (ts.isIdentifier(key) || ts.isStringLiteral(key)) && key.text === field.name;
    });
    const initializer = element?.initializer;
    const doubt = isContextType(compiler, field.type)
      ? findObjectFault(compiler, field.type)
      : findDoubt(compiler, field.type, field.name);
    if (doubt) throw new SignatureFault(`parameter "${field.name}" ${doubt}`);
    return {
      ...field,
      isOptional: field.isOptional || initializer !== undefined,
      doc: mergeDocs(element && docBefore(element), field.doc),
      default: initializer && valueOfExpression(compiler, initializer),
    };
  });
  return { parameter: { kind: 'fields', names: fields.map(({ name }) => name) }, fields };
}

/** The fields of a function's input, each with what its `@param` says. A constraint that fits no field is a fault. */
export function documentFields(readings: Reading[], { tags: [stray], members }: Doc): Field[] {
  if (stray) throw new SignatureFault(`its comment has @${stray.name} before any @param. Put it after one`);
  const fields = readings.flatMap((reading) => reading.fields);
  const placed = members.flatMap((member): Member[] => {
    const path = findPath(readings, member.path);
    if (path || !member.tags[0]) return path ? [{ ...member, path }] : [];
    const fault = `"@param ${member.path.join('.')}" has @${member.tags[0].name}, but names no field of the input`;
    throw new SignatureFault(`${fault}. Name one of: ${fields.map(({ name }) => name).join(', ') || 'none'}`);
  });
  return fields.map((field) => ({ ...field, doc: mergeDocs(docAt(placed, [field.name]), field.doc) }));
}

/** A destructured parameter has no name, so a comment may call it anything, or leave it out of the path. */
function findPath(readings: Reading[], path: string[]): string[] | undefined {
  const [first, second] = path;
  const named = readings.find(({ name }) => name !== undefined && name === first);
  if (named) return named.fields.length > 0 ? path : undefined;
  const loose = readings.flatMap(({ parameter, fields }) => (parameter.kind === 'fields' ? fields : []));
  const field = loose.find(({ name }) => name === first);
  const holdsSecond = second !== undefined && field?.type.getNonNullableType().getProperty(second) !== undefined;
  if (!holdsSecond && loose.some(({ name }) => name === second)) return path.slice(1);
  return field ? path : undefined;
}
