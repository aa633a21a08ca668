/** Validates with a Standard Schema: one of zod, Valibot, ArkType or any other library. */
import { isDeepStrictEqual } from 'node:util';
import type { StandardResult, StandardSchema } from '../../core/schema-types.js';
import { isKept } from '../../json/numbers.js';
import { asList, asNode, branchesOf, choicesOf } from '../../json/schema.js';
import { isObject, isSameJson, type Json, type JsonObject, toPlainJson } from '../../json/values.js';
import { invalid, type Validator } from './validator.js';
import { describeZod, isZod, parseZod } from './zod.js';

const ROUNDED = 'has too many digits for the number that the schema makes of it; the schema must keep it as a string';

/** Throws if the schema cannot be put as JSON Schema, which a model must be shown. */
export function standardValidator(standard: StandardSchema): Validator {
  const schema = isZod(standard) ? describeZod(standard) : describe(standard);
  return {
    schema,
    async validate(supplied) {
      const { json, result } = await (isZod(standard)
        ? parseZod(standard, supplied)
        : parse(standard, schema, supplied));
      if (result.issues) return invalid(result.issues);
      const rounded = findRounded(json, result.value).map((path) => ({ path, message: ROUNDED }));
      return rounded.length > 0 ? invalid(rounded) : { valid: true, json, value: result.value };
    },
  };
}

/** How to get JSON Schema from a library whose schemas do not give it as they are. */
const ADVICE: Record<string, string> = {
  valibot: 'Wrap it in toStandardJsonSchema(), from the package @valibot/to-json-schema',
  zod: 'Use zod 4, which zod 3.25 has as "zod/v4"',
};

const LIBRARY_OPTIONS: Record<string, object> = {
  // Valibot throws on an action that JSON Schema cannot express, such as `trim` or `check`. Validation still applies it.
  valibot: { overrideAction: (action: { jsonSchema: object }) => action.jsonSchema },
};

interface StandardJsonSchema {
  jsonSchema?: { input?(options: { target: string; libraryOptions?: object }): object };
}

function describe(standard: StandardSchema): JsonObject {
  const { vendor, jsonSchema }: { vendor: string } & StandardJsonSchema = standard['~standard'];
  if (typeof jsonSchema?.input !== 'function') {
    const advice = ADVICE[vendor] ?? 'Use a version of it that implements Standard JSON Schema, or give a JSON Schema';
    throw new Error(`this ${vendor} schema cannot give the JSON Schema that a model must be shown. ${advice}`);
  }
  const convert = (target: string): JsonObject =>
    JSON.parse(JSON.stringify(jsonSchema.input?.({ target, libraryOptions: LIBRARY_OPTIONS[vendor] })));
  try {
    return convert('draft-2020-12');
  } catch {
    // The standard lets a library throw for a draft that it does not write.
    return convert('draft-07');
  }
}

/**
 * Parses a value, and works out the JSON that an approver must see: with defaults filled in, and without the keys that
 * the library dropped. Standard Schema gives only the final value, after transforms. So the JSON is a guess from that
 * value and the JSON Schema, and is used only if it parses to the same value.
 */
async function parse(
  standard: StandardSchema,
  root: JsonObject,
  supplied: Json,
): Promise<{ json: Json; result: StandardResult }> {
  const validate = async (json: Json): Promise<StandardResult> => standard['~standard'].validate(structuredClone(json));
  const result = await validate(supplied);
  if (result.issues) return { json: supplied, result };
  let reparsed = result.value;
  // The first guess takes the declared defaults. The second corrects those that proved to be computed.
  for (let guesses = 0; guesses < 2; guesses++) {
    const json = spellOut(supplied, { root, schemas: [root], parsed: result.value, reparsed });
    if (isSameJson(json, supplied)) break;
    const again = await validate(json);
    if (!again.issues && isDeepStrictEqual(again.value, result.value)) return { json, result };
    reparsed = again.issues ? undefined : again.value;
  }
  return { json: supplied, result };
}

/** What is known of one place in a value. */
interface Place {
  root: JsonObject;
  schemas: (Json | undefined)[];
  /** What the library made of the supplied value. */
  parsed: unknown;
  /** What the library made of the last guess. */
  reparsed: unknown;
}

function spellOut(supplied: Json, here: Place): Json {
  const { root, schemas, parsed, reparsed } = here;
  const branches = branchesOf(schemas, root).filter((branch) => !hasOtherTag(branch, supplied, parsed));
  // Valibot's `nullable` and `nullish` put their default in the place of a null.
  if (supplied === null && parsed !== null && branches.some((branch) => branch.default !== undefined)) {
    return defaultAt(here) ?? null;
  }
  const at = (key: string | number, schemaIn: (branch: JsonObject) => Json | undefined): Place => ({
    root,
    schemas: branches.map(schemaIn).filter((schema) => schema !== undefined && schema !== false),
    parsed: fieldOf(parsed, key),
    reparsed: fieldOf(reparsed, key),
  });
  if (Array.isArray(supplied)) {
    return supplied.map((item, index) =>
      spellOut(
        item,
        at(index, ({ prefixItems, items }) => asList(prefixItems)[index] ?? items),
      ),
    );
  }
  if (!isObject(supplied)) return supplied;
  const declared = branches.flatMap(({ properties }) => Object.keys(asNode(properties)));
  const dropsOthers = declared.length > 0 || isDeepStrictEqual(parsed, {});
  const fields = [...new Set([...Object.keys(supplied), ...declared])].flatMap((key) => {
    const place = at(key, (branch) => (fieldOf(branch.properties, key) as Json) ?? branch.additionalProperties);
    const isInResult = place.parsed !== undefined;
    if (Object.hasOwn(supplied, key)) {
      const isDropped = !isInResult && place.schemas.length === 0 && dropsOthers;
      return isDropped ? [] : [[key, spellOut(supplied[key] as Json, place)]];
    }
    // Among branches, only the result shows whose defaults apply. Elsewhere, a transform may have renamed the field.
    const value = isInResult || branches.length === 1 ? defaultAt(place) : undefined;
    return value === undefined ? [] : [[key, isInResult ? spellOut(value, place) : value]];
  });
  return Object.fromEntries(fields);
}

/** Whether a branch of a union is for another kind of value. A field that the library has replaced is no tag. */
function hasOtherTag({ properties }: JsonObject, supplied: Json, parsed: unknown): boolean {
  return Object.entries(asNode(properties)).some(([key, property]) => {
    const [tag, choices] = [fieldOf(supplied, key), choicesOf(asNode(property))];
    if (tag === undefined || tag !== fieldOf(parsed, key)) return false;
    return choices.length > 0 && !choices.includes(tag as Json);
  });
}

function defaultAt({ root, schemas, parsed, reparsed }: Place): Json | undefined {
  const declared = branchesOf(schemas, root).find((branch) => branch.default !== undefined)?.default;
  if (declared !== undefined && isDeepStrictEqual(parsed, reparsed)) return structuredClone(declared);
  try {
    return parsed === undefined ? undefined : toPlainJson(parsed);
  } catch {
    // A value that is not JSON came from a transform, and is left for the library to make.
    return undefined;
  }
}

function fieldOf(holder: unknown, key: string | number): unknown {
  return typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key)
    ? Reflect.get(holder, key)
    : undefined;
}

/** A model is told to send a long id as a string, which `z.coerce.number()` or a transform would then round. */
function findRounded(given: Json, parsed: unknown): string[][] {
  if (typeof given === 'string') return Number(given) === parsed && !isKept(given) ? [[]] : [];
  if (typeof given !== 'object' || given === null) return [];
  return Object.entries(given).flatMap(([key, item]) =>
    findRounded(item, Object(parsed)[key]).map((path) => [key, ...path]),
  );
}
