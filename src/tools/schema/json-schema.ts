import type { ErrorObject, ValidateFunction } from 'ajv';
import { isObject, type Json, type JsonObject } from '../../json/values.js';
import { compile } from './compilers.js';
import { invalid, type Validator } from './validator.js';

export function jsonSchemaValidator(schema: JsonObject, options: { useDefaults: boolean }): Validator {
  const fillAndCheck = compile(schema, options);
  let checkOnly: ValidateFunction | undefined;

  /** Real schemas give defaults that they refuse, such as `null` for a string. Leaving such a field out is no fault. */
  function findErrors(json: Json, supplied: Json): ErrorObject[] {
    if (fillAndCheck(json)) return [];
    const errors = fillAndCheck.errors ?? [];
    const removed = errors.filter((error) => removeDefault(json, supplied, pathOf(error)));
    if (removed.length === 0) return errors;
    checkOnly ??= compile(schema, { useDefaults: false });
    return checkOnly(json) ? [] : (checkOnly.errors ?? []);
  }

  return {
    schema,
    async validate(supplied) {
      // Ajv fills in defaults in place, and the tool may change what it is given.
      const json = structuredClone(supplied);
      const errors = findErrors(json, supplied);
      return errors.length === 0 ? { valid: true, json, value: structuredClone(json) } : invalid(errors.map(explain));
    },
  };
}

/** Deletes the first field along a path that was filled in and not supplied, and says whether there was one. */
function removeDefault(filled: unknown, supplied: unknown, [key, ...rest]: string[]): boolean {
  if (key === undefined || !has(filled, key)) return false;
  if (has(supplied, key)) return removeDefault(filled[key], supplied[key], rest);
  return isObject(filled) && delete filled[key];
}

function has(holder: unknown, key: string): holder is Record<string, unknown> {
  return typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);
}

function pathOf({ instancePath }: ErrorObject): string[] {
  return instancePath
    .split('/')
    .slice(1)
    .map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function explain(error: ErrorObject): { path: string[]; message: string } {
  const { message, params } = error;
  const detail: unknown =
    params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues ?? params.allowedValue;
  return {
    path: pathOf(error),
    message: detail === undefined ? `${message}` : `${message} (${JSON.stringify(detail)})`,
  };
}
