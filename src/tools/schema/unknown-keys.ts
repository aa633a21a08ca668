import { asNode, branchesOf } from '../../json/schema.js';
import { isObject, type JsonObject } from '../../json/values.js';
import { invalid, type Validator } from './validator.js';

/** Also refuses an argument that no branch of the schema names. What lies deeper is left to the schema. */
export function rejectUnknownKeys({ schema, validate }: Validator): Validator {
  const branches = branchesOf([schema], schema);
  const names = namesIn(branches);
  const patterns = branches.flatMap(({ patternProperties }) => Object.keys(asNode(patternProperties)));
  const isKnown = (key: string): boolean => names.has(key) || patterns.some((text) => new RegExp(text, 'u').test(key));
  const message = `is not one of the arguments, which are: ${[...names].join(', ') || 'none'}`;
  return {
    // Beside branches, this keyword would refuse what they name.
    schema: branches.length === 1 ? { ...schema, additionalProperties: false } : schema,
    async validate(supplied) {
      const unknown = isObject(supplied) ? Object.keys(supplied).filter((key) => !isKnown(key)) : [];
      return unknown.length > 0 ? invalid([{ path: [unknown.join(', ')], message }]) : validate(supplied);
    },
  };
}

/**
 * Also refuses an argument such as `dry_run` where the schema names only `dryRun`. It would be dropped or go unread,
 * and the call would run without it.
 */
export function rejectMisspeltKeys({ schema, validate }: Validator): Validator {
  const branches = branchesOf([schema], schema);
  const takesOthers = branches.some((branch) => branch.additionalProperties || branch.patternProperties);
  const names = namesIn(takesOthers ? [] : branches);
  const fold = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
  const byFolded = new Map([...names].map((name) => [fold(name), name]));
  return {
    schema,
    async validate(supplied) {
      const keys = isObject(supplied) ? Object.keys(supplied) : [];
      const problems = keys.flatMap((key) => {
        const meant = names.has(key) ? undefined : byFolded.get(fold(key));
        return meant === undefined ? [] : { path: [key], message: `is not an argument; write "${meant}"` };
      });
      return problems.length > 0 ? invalid(problems) : validate(supplied);
    },
  };
}

function namesIn(branches: JsonObject[]): Set<string> {
  return new Set(branches.flatMap(({ properties }) => Object.keys(asNode(properties))));
}
