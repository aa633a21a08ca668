/** The JSDoc tags that constrain a value. */
const TAGS_BY_TYPE = {
  number: ['integer', 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  array: ['minItems', 'maxItems'],
};

/** What other libraries call a constraint, with what to write in its place. */
const NEAR_MISSES: [RegExp, string][] = [
  [/^(min|minimun|minumum|minvalue|minlen|minsize|gte?|ge)$/, '@minimum, @exclusiveMinimum, @minLength or @minItems'],
  [/^(max|maximun|maxumum|maxvalue|maxlen|maxsize|lte?|le)$/, '@maximum, @exclusiveMaximum, @maxLength or @maxItems'],
  [/^(int|isint|interger)$/, '@integer'],
  [/^(regexp?|matches)$/, '@pattern'],
  [/^(range|between)$/, '@minimum and @maximum'],
  [/^(length|nonempty)$/, '@minLength and @maxLength, or @minItems and @maxItems'],
  [/^(positive|negative|nonnegative|nonpositive)$/, '@minimum, @maximum, @exclusiveMinimum or @exclusiveMaximum'],
  [/^(step|multiple)$/, '@multipleOf'],
  [/^(uniqueitems|minproperties|maxproperties)$/, 'an "input" schema'],
];

/** The type of value that a constraint fits. */
export function typeOfTag(name: string): string | undefined {
  return Object.entries(TAGS_BY_TYPE).find(([, names]) => names.includes(name))?.[0];
}

/** What to write in place of a tag that is no constraint, but is surely meant as one. */
export function correctionOf(name: string): string | undefined {
  if (typeOfTag(name)) return undefined;
  const plain = name.toLowerCase().replace(/[-_]/g, '');
  const same = Object.values(TAGS_BY_TYPE)
    .flat()
    .find((tag) => tag.toLowerCase() === plain);
  return same ? `@${same}` : NEAR_MISSES.find(([pattern]) => pattern.test(plain))?.[1];
}
