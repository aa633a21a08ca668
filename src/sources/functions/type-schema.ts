import type { ts } from 'ts-morph';
import type { Json, JsonObject } from '../../json/values.js';
import { annotate } from './annotate.js';
import type { Doc } from './comment.js';
import type { Compiler } from './compiler.js';
import { docOfMember } from './jsdoc.js';
import { findObjectFault, isUnresolved, noJsonForm, unresolved, valueOfType } from './json-form.js';
import { SignatureFault } from './signature.js';

/** A generic type can make a new type at every level, so that no type ever recurs. */
const MAX_TYPE_DEPTH = 32;
const MAX_TYPES = 5_000;

const NUMBER_PATTERN = '-?\\d+(?:\\.\\d+)?(?:[eE][+-]?\\d+)?';

/** A parameter or a property. */
export interface Field {
  name: string;
  type: ts.Type;
  isOptional: boolean;
  doc: Doc;
  default?: Json;
}

/** The state of the walk over one function's types. */
interface Walk extends Compiler {
  /** The types that are being described. */
  open: Set<ts.Type>;
  /** The types that hold themselves, with their names in `$defs`. */
  recursive: Map<ts.Type, string>;
  $defs: JsonObject;
  /** What the numbers of each enum stand for. It is added last, as a comment replaces a description. */
  legends: Map<JsonObject, string>;
  count: number;
}

/** The way from a parameter to a type inside it, such as `['order', '.lines', '[]']`. */
type Path = readonly string[];

/** The JSON Schema of an object with these fields. It throws a `SignatureFault` if there is none. */
export function schemaOfFields(compiler: Compiler, fields: Field[]): JsonObject {
  const walk: Walk = { ...compiler, open: new Set(), recursive: new Map(), $defs: {}, legends: new Map(), count: 0 };
  const schema = describeFields(walk, fields, []);
  for (const [node, legend] of walk.legends) {
    node.description = node.description ? `${node.description}\n${legend}` : legend;
  }
  return walk.recursive.size > 0 ? { ...schema, $defs: walk.$defs } : schema;
}

/** The properties that JSON can fill. A symbol cannot be a key there, and `?: never` only forbids one. */
export function fieldsOf(compiler: Compiler, type: ts.Type): Field[] {
  const { ts, checker } = compiler;
  return type.getProperties().flatMap((property) => {
    const held = checker.getTypeOfSymbol(property);
    if (String(property.escapedName).startsWith('__@') || held.flags & ts.TypeFlags.Undefined) return [];
    const isOptional = (property.flags & ts.SymbolFlags.Optional) !== 0 || allowsUndefined(compiler, held);
    return { name: property.name, type: held, isOptional, doc: docOfMember(compiler, property) };
  });
}

export function allowsUndefined({ ts }: Compiler, type: ts.Type): boolean {
  return type.isUnion() && type.types.some(({ flags }) => flags & ts.TypeFlags.VoidLike);
}

function placeOf(path: Path): string {
  return path.length > 1 ? `parameter "${path[0]}", at ${path.join('')},` : `parameter "${path[0]}"`;
}

function fail(path: Path, fault: string): never {
  throw new SignatureFault(`${placeOf(path)} ${fault}`);
}

function describeFields(walk: Walk, fields: Field[], parent: Path): JsonObject {
  const properties = fields.map((field) => {
    const path = [...parent, parent.length > 0 ? `.${field.name}` : field.name];
    const schema = annotate(describe(walk, field.type, path), field.doc, placeOf(path));
    if (field.default !== undefined) schema.default = field.default;
    return [field.name, schema];
  });
  const required = fields.flatMap(({ name, isOptional }) => (isOptional ? [] : name));
  return { type: 'object', properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

/** Types are written out in place, which every provider understands. Only one that holds itself gets a `$ref`. */
function describe(walk: Walk, type: ts.Type, path: Path): JsonObject {
  const advice = 'Take a simpler type, or give the function an "input" schema';
  if (path.length > MAX_TYPE_DEPTH) fail(path.slice(0, 1), `nests more than ${MAX_TYPE_DEPTH} levels. ${advice}`);
  if (++walk.count > MAX_TYPES) fail(path.slice(0, 1), `takes the schema past ${MAX_TYPES} types. ${advice}`);
  // A ring always passes through an alias or an object, whose name says more than "Array".
  if (!type.aliasSymbol && (type.isUnion() || walk.checker.isArrayType(type))) return describeKind(walk, type, path);
  if (walk.open.has(type) && !walk.recursive.has(type)) walk.recursive.set(type, nameFor(walk, type));
  if (!walk.recursive.has(type)) {
    walk.open.add(type);
    const schema = describeKind(walk, type, path);
    walk.open.delete(type);
    const name = walk.recursive.get(type);
    if (name === undefined) return schema;
    walk.$defs[name] = schema;
  }
  return { $ref: `#/$defs/${walk.recursive.get(type)}` };
}

function nameFor({ recursive }: Walk, type: ts.Type): string {
  const name = (type.aliasSymbol ?? type.getSymbol())?.name.replace(/^_+|\W/g, '') || 'type';
  return [...recursive.values()].includes(name) ? `${name}-${recursive.size}` : name;
}

function describeKind(walk: Walk, type: ts.Type, path: Path): JsonObject {
  const { checker } = walk;
  const { TypeFlags } = walk.ts;
  if (isUnresolved(walk, type))
    fail(path, unresolved(type.aliasSymbol ? `the type ${type.aliasSymbol.name}` : 'a type'));
  if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
  if (type.flags & TypeFlags.Null) return { type: 'null' };
  if (type.isUnion()) return describeUnion(walk, type.types, path);
  if (valueOfType(walk, type) !== undefined) return describeUnion(walk, [type], path);
  if (type.flags & TypeFlags.TemplateLiteral) return { type: 'string', pattern: patternOf(walk, type) };
  if (type.flags & TypeFlags.StringLike) return { type: 'string' };
  if (type.flags & TypeFlags.NumberLike) return { type: 'number' };
  if (type.flags & TypeFlags.NonPrimitive) return { type: 'object' };
  if (type.flags & TypeFlags.Instantiable) return describeGeneric(walk, type, path);
  if (checker.isTupleType(type)) return describeTuple(walk, type as ts.TupleTypeReference, path);
  if (checker.isArrayType(type)) {
    return { type: 'array', items: describe(walk, type.getNumberIndexType() ?? type, [...path, '[]']) };
  }
  if (type.isIntersection()) {
    // In `string & { brand: 'Id' }`, the object exists only for the compiler.
    const isPlain = (part: ts.Type): boolean =>
      (part.flags & (TypeFlags.Object | TypeFlags.NonPrimitive)) !== 0 && !checker.isArrayLikeType(part);
    if (type.types.some(({ flags }) => flags & TypeFlags.InstantiableNonPrimitive)) {
      return describeGeneric(walk, type, path);
    }
    const core = type.types.find((part) => !isPlain(part));
    return core ? describe(walk, core, path) : describeObject(walk, type, path);
  }
  return type.flags & TypeFlags.Object ? describeObject(walk, type, path) : fail(path, noJsonForm(walk, type));
}

function describeGeneric(walk: Walk, type: ts.Type, path: Path): JsonObject {
  const bound = walk.checker.getBaseConstraintOfType(type);
  if (bound && bound !== type) return describe(walk, bound, path);
  const advice = 'Give it a bound with "extends", or write unknown for any JSON';
  return fail(path, `has the generic type ${walk.checker.typeToString(type)}, which could be anything. ${advice}`);
}

function describeUnion(walk: Walk, members: readonly ts.Type[], path: Path): JsonObject {
  const { TypeFlags } = walk.ts;
  const values = members.map((member) => valueOfType(walk, member));
  const literals = ['string', 'number', 'boolean'].flatMap((type): JsonObject[] => {
    const choices = [...new Set(values)].filter((value): value is Json => typeof value === type);
    if (choices.length === 0) return [];
    return [type === 'boolean' && choices.length === 2 ? { type } : { type, enum: choices }];
  });
  const numbers = literals.find(({ type }) => type === 'number');
  const legend = legendOf(walk, members);
  if (numbers && legend) walk.legends.set(numbers, legend);
  const others = members
    .filter((member, at) => values[at] === undefined && !(member.flags & TypeFlags.VoidLike))
    .map((member) => describe(walk, member, path));
  const anyOf = [...literals, ...others, ...(values.includes(null) ? [{ type: 'null' }] : [])];
  return anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? fail(path, 'can only be undefined. Remove it'));
}

function legendOf({ ts }: Walk, members: readonly ts.Type[]): string {
  return members
    .flatMap((member) =>
      member.isNumberLiteral() && member.flags & ts.TypeFlags.EnumLiteral
        ? `${member.value} = ${member.symbol.name}`
        : [],
    )
    .join(', ');
}

function describeTuple(walk: Walk, type: ts.TupleTypeReference, path: Path): JsonObject {
  const { fixedLength, minLength, elementFlags } = type.target;
  if (elementFlags.length > fixedLength + 1) fail(path, 'is a tuple with items after its rest. Put the rest last');
  const all = walk.checker.getTypeArguments(type).map((item, at) => describe(walk, item, [...path, `[${at}]`]));
  const rest = all[fixedLength];
  return {
    type: 'array',
    ...(fixedLength > 0 && { prefixItems: all.slice(0, fixedLength), minItems: minLength }),
    ...(rest ? { items: rest } : { maxItems: fixedLength }),
  };
}

function describeObject(walk: Walk, type: ts.Type, path: Path): JsonObject {
  const { TypeFlags } = walk.ts;
  const fault = findObjectFault(walk, type);
  if (fault) fail(path, fault);
  const fields = fieldsOf(walk, type);
  const indexes = walk.checker.getIndexInfosOfType(type).filter(({ keyType }) => !(keyType.flags & TypeFlags.ESSymbol));
  const schema = fields.length > 0 || indexes.length === 0 ? describeFields(walk, fields, path) : { type: 'object' };
  const byPattern: JsonObject = {};
  let additionalProperties: Json = false;
  for (const { keyType, type: held } of indexes) {
    const value = held.flags & TypeFlags.Never ? false : describe(walk, held, [...path, '[key]']);
    if (keyType.flags & (TypeFlags.Number | TypeFlags.TemplateLiteral)) byPattern[patternOf(walk, keyType)] = value;
    else additionalProperties = value;
  }
  return {
    ...schema,
    ...(Object.keys(byPattern).length > 0 && { patternProperties: byPattern }),
    ...(indexes.length > 0 && { additionalProperties }),
  };
}

/** Matches the strings of a template literal type, or the keys that `number` stands for. */
function patternOf({ ts }: Walk, type: ts.Type): string {
  const { texts = ['', ''], types = [type] } = type as Partial<ts.TemplateLiteralType>;
  const gaps = types.map(({ flags }) => (flags & ts.TypeFlags.Number ? NUMBER_PATTERN : '[\\s\\S]*'));
  return `^${texts.map((text, at) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&') + (gaps[at] ?? '')).join('')}$`;
}
