import { createContext, Script } from 'node:vm';
import { Ajv, type FuncKeywordDefinition, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import AjvDraft04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import type { JsonObject } from '../../json/values.js';

const OPTIONS: Options = {
  // Real schemas carry keywords and formats of their own, which the standard says to ignore.
  strict: false,
  logger: false,
  allErrors: true,
  // A field that is left out must not be found on Object.prototype, as "constructor" would be.
  ownProperties: true,
};

/** In binary, 19.99 is not quite a multiple of 0.01. The gap grows with the amount, and Ajv's tolerance does not. */
const MULTIPLE_OF: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  schemaType: 'number',
  errors: false,
  error: { message: ({ schema }) => `must be multiple of ${schema}` },
  validate(step: number, value: number): boolean {
    const times = Math.abs(value / step);
    return Math.abs(times - Math.round(times)) <= Math.max(1e-6, 2 * Number.EPSILON * times);
  },
};

const DIALECTS = {
  '2020-12': Ajv2020,
  '2019-09': Ajv2019,
  'draft-07': Ajv,
  'draft-06': Ajv,
  'draft-04': AjvDraft04.default,
};
type Dialect = keyof typeof DIALECTS;

/** A compiler holds on to every function that it has made, and runs bring schemas without end. */
const MAX_SCHEMAS_PER_COMPILER = 300;

const compilers = new Map<string, { ajv: Ajv; schemas: number }>();

/** A schema that names no dialect is read in the newest one that it is valid in. */
export function compile(
  { $schema, $async: _, ...schema }: JsonObject,
  { useDefaults }: { useDefaults: boolean },
): ValidateFunction {
  const all = Object.keys(DIALECTS) as Dialect[];
  const named = all.find((dialect) => String($schema).includes(dialect));
  const dialect = named ?? all.find((name) => compilerFor(name, true).ajv.validateSchema(schema)) ?? '2020-12';
  const compiler = compilerFor(dialect, useDefaults);
  compiler.schemas++;
  // The compiler forgets earlier schemas, as two tools may give theirs the same `$id`.
  return compiler.ajv.removeSchema().compile(schema);
}

export function forgetCompilers(): void {
  compilers.clear();
}

function compilerFor(dialect: Dialect, useDefaults: boolean): { ajv: Ajv; schemas: number } {
  const key = `${dialect} ${useDefaults}`;
  const current = compilers.get(key);
  if (current && current.schemas < MAX_SCHEMAS_PER_COMPILER) return current;
  const fresh = { ajv: addFormats.default(new DIALECTS[dialect]({ ...OPTIONS, useDefaults })), schemas: 0 };
  fresh.ajv.removeKeyword('multipleOf').addKeyword(MULTIPLE_OF);
  compilers.set(key, fresh);
  return fresh;
}

/** Hundreds of times what a real schema takes, and well within an activity's heartbeat timeout. */
const MAX_SCHEMA_MS = 2_000;

let runner: { script: Script; context: { work?: () => unknown } } | undefined;

/**
 * Compiles or applies a stranger's schema, and throws if that holds the thread for too long. A few bytes can hold it
 * for years, by a `pattern` that backtracks or by `$ref`s that multiply, and only `vm` can interrupt such code.
 */
export function withinSchemaTime<T>(work: () => T): T {
  runner ??= { script: new Script('work()'), context: createContext() };
  const { script, context } = runner;
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout: MAX_SCHEMA_MS });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw cause;
    // An interruption skips `finally`, so it can leave a compiler half way through its own work.
    forgetCompilers();
    const advice = 'Look for a "pattern" with nested repeats, or for "$ref"s that multiply';
    throw new Error(`A tool’s schema took over ${MAX_SCHEMA_MS} ms to work through. ${advice}.`, { cause });
  } finally {
    context.work = undefined;
  }
}
