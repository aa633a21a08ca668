import type { Schema } from '../core/schema-types.js';
import { PawlError } from '../errors/errors.js';
import { isObject, type JsonObject } from '../json/values.js';
import { aFunction, aName, aString, checkOptions, required } from '../options/rules.js';
import type { ToolContext } from '../tools/context.js';
import { aSchema } from '../tools/schema/schema.js';
import { isSource, isTool, type ToolSource } from '../tools/source.js';
import { type Tool, tool } from '../tools/tool.js';

/** What a model is told of a tool. */
export interface ToolDeclaration {
  name: string;
  description?: string;
  /** The schema of an object. Absent, the tool takes no arguments. */
  parameters?: Schema;
}

/** A declaration, bare or as OpenAI's Chat Completions takes it. */
export type Declared = ToolDeclaration | { type: 'function'; function: ToolDeclaration & { strict?: boolean | null } };

/** A tool in short form. For any other option, use `tool()`. */
export interface LocalTool<Deps = unknown, Context = unknown> extends ToolDeclaration {
  /** The input is a `JsonObject` unless the function declares a type, which is not checked against `parameters`. */
  function: LocalToolSignatures<Deps, Context>['inferred'] | LocalToolSignatures<Deps, Context>['declared'];
}

/** The signatures are methods because a method's parameter may be narrowed by the function that is given for it. */
export interface LocalToolSignatures<Deps, Context> {
  inferred(input: JsonObject, ctx: ToolContext<Deps, Context>): unknown;
  /**
   * An interface has no index signature, so it is no `JsonObject`. The generic overload keeps TypeScript from inferring
   * parameters from this member, which leaves `inferred` to type a function that declares none.
   */
  declared(input: object, ctx: ToolContext<Deps, Context>): unknown;
  declared<Input extends object>(input: Input, ctx: ToolContext<Deps, Context>): unknown;
}

/** A list of tools, sources and `Plain` definitions, or one source. */
export type Tools<Plain, Deps = never, Context = never> =
  readonly (Tool<Deps, Context> | ToolSource<Deps, Context> | Plain)[] | ToolSource<Deps, Context>;

const DECLARATION_RULES = { name: required(aName), description: aString, parameters: aSchema, function: aFunction };
const LOCAL_TOOL_RULES = { ...DECLARATION_RULES, function: required(aFunction) };

/** Makes each plain definition into a tool. One that has no function is allowed only if nothing `mustRun`. */
export function toItems(tools: unknown, { mustRun }: { mustRun: boolean }): (Tool | ToolSource)[] {
  if (!isSource(tools))
    throw new PawlError('invalid_argument', 'The tools must be given as a list, even if there is one.');
  const items: unknown[] = Array.isArray(tools) ? tools : [tools];
  return items.map((item) => (isTool(item) || isSource(item) ? (item as Tool | ToolSource) : toTool(item, mustRun)));
}

/** `strict` is dropped, as it is a setting of one provider's request. */
function unwrap(given: unknown): unknown {
  const isWrapped = isObject(given) && given.type === 'function' && isObject(given.function);
  return isWrapped ? { ...(given.function as object), strict: undefined } : given;
}

function toTool(given: unknown, mustRun: boolean): Tool {
  const plain = unwrap(given);
  const subject = isObject(plain) && typeof plain.name === 'string' ? `Tool ${JSON.stringify(plain.name)}` : 'A tool';
  checkOptions(subject, plain, mustRun ? LOCAL_TOOL_RULES : DECLARATION_RULES, 'invalid_definition');
  const { name, description = '', parameters = {}, function: run } = plain as ToolDeclaration & Partial<LocalTool>;
  return tool({ name, description, input: parameters as JsonObject, execute: run ?? 'client' });
}
