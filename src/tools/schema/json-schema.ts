import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import AjvDraft04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import type { JsonObject } from '../../core/json.js';
import { invalid, type Validator } from './validator.js';

const OPTIONS: Options = {
  // Real schemas carry keywords and formats of their own, which the standard says to ignore.
  strict: false,
  logger: false,
  allErrors: true,
  useDefaults: true,
};

const DIALECTS = {
  '2020-12': () => new Ajv2020(OPTIONS),
  '2019-09': () => new Ajv2019(OPTIONS),
  'draft-07': () => new Ajv(OPTIONS),
  'draft-06': () => new Ajv(OPTIONS),
  'draft-04': () => new AjvDraft04.default(OPTIONS),
};
type Dialect = keyof typeof DIALECTS;

const compilers = new Map<Dialect, Ajv>();

export function jsonSchemaValidator(schema: JsonObject): Validator {
  const check = compile(schema);
  return {
    schema,
    async validate(supplied) {
      // Ajv fills in defaults in place, and the tool may change what it is given.
      const json = structuredClone(supplied);
      return check(json)
        ? { valid: true, json, value: structuredClone(json) }
        : invalid((check.errors ?? []).map(explain));
    },
  };
}

/** A schema that names no dialect is read in the newest one that it is valid in. */
function compile({ $schema, $async: _, ...schema }: JsonObject): ValidateFunction {
  const all = Object.keys(DIALECTS) as Dialect[];
  const named = all.find((dialect) => String($schema).includes(dialect));
  const dialect = named ?? all.find((candidate) => compilerFor(candidate).validateSchema(schema)) ?? '2020-12';
  // The compiler forgets earlier schemas, as two tools may give theirs the same `$id`.
  return compilerFor(dialect).removeSchema().compile(schema);
}

function compilerFor(dialect: Dialect): Ajv {
  const compiler = compilers.get(dialect) ?? addFormats.default(DIALECTS[dialect]());
  compilers.set(dialect, compiler);
  return compiler;
}

function explain({ instancePath, message, params }: ErrorObject): { path: string[]; message: string } {
  const detail: unknown = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
  return {
    path: instancePath.split('/').slice(1),
    message: detail === undefined ? `${message}` : `${message} (${JSON.stringify(detail)})`,
  };
}
