/** Parses the text of a JSDoc comment. The compiler's parser takes every " @word" in a sentence for a tag. */

export interface Tag {
  name: string;
  text: string;
  /** The type that the tag's own is a part of, if the schema has no place for the tag there. */
  lostIn?: string;
}

/** What a comment says of one value. */
export interface Doc {
  description: string;
  /** Constraints, and near misses of them. */
  tags: Tag[];
  /** What it says of the values inside: a function's parameters, or an object's properties. */
  members: Member[];
}

export interface Member extends Omit<Doc, 'members'> {
  /** `['options', 'limit']` for `@param options.limit`. */
  path: string[];
}

const MEMBER_TAG = /^(param|arg|argument|prop|property)$/;
/** The constraints that follow one of these are not about the input. */
const OTHER_SUBJECT_TAG = /^(returns?|yields?|throws|exception|example)$/;
const OTHER_TAG = /^(default|defaultValue|deprecated|inheritDoc|internal|remarks|see|since|template|type|typedef)$/;

/** Code is matched only so that it is passed over. An address and a package's name are not tags. */
const CODE_OR_TAG = /```[\s\S]*?```|`[^`\n]*`|(?<!\S)@([A-Za-z][\w-]*)(?![\w/-]|\.\w)/g;
/** A number, a pattern, or nothing before the next tag. */
const ARGUMENT = /^[ \t:=(]*([-+]?\.?\d|[\^/[\\@]|\n|$)/;

export function parseComment(comment: string): Doc {
  const text = comment
    .replace(/\r\n?/g, '\n')
    .replace(/^\s*\/\*\*|\*+\/\s*$/g, '')
    .replace(/\n[ \t]*(\* ?)?/g, '\n');
  const starts = [...text.matchAll(CODE_OR_TAG)].filter((match) => isTag(text, match));
  const doc: Doc = { description: text.slice(0, starts[0]?.index).trim(), tags: [], members: [] };
  let subject: { tags: Tag[] } | undefined = doc;
  for (const [at, { 0: whole, 1: name = '', index }] of starts.entries()) {
    const tag = { name, text: text.slice(index + whole.length, starts[at + 1]?.index).trim() };
    if (MEMBER_TAG.test(name)) {
      const member = parseMember(tag.text);
      doc.members.push(member);
      subject = member;
    } else if (OTHER_SUBJECT_TAG.test(name)) subject = undefined;
    else if (typeOfTag(name) || correctionOf(name)) subject?.tags.push(tag);
  }
  return doc;
}

function isTag(text: string, { 0: whole, 1: name, index }: RegExpExecArray): boolean {
  if (name === undefined) return false;
  const startsLine = text.slice(text.lastIndexOf('\n', index) + 1, index).trim() === '';
  if (startsLine || typeOfTag(name)) return true;
  // "@max 5" is a near miss, and "ask @max first" is a sentence.
  if (correctionOf(name)) return ARGUMENT.test(text.slice(index + whole.length));
  return [MEMBER_TAG, OTHER_SUBJECT_TAG, OTHER_TAG].some((pattern) => pattern.test(name));
}

/** Reads `{type} [name=default] - description`, of which only the name is needed. */
function parseMember(text: string): Member {
  const named = skipGroup(text, '{', '}');
  const [bare = '', name = ''] = /^\[?\s*(?:\.\.\.)?`?((?:[\p{ID_Continue}$.]|\[\])*)`?/u.exec(named) ?? [];
  const rest = named.startsWith('[') ? skipGroup(named, '[', ']') : named.slice(bare.length).trimStart();
  const description = (named === text && !rest.startsWith('{@') ? skipGroup(rest, '{', '}') : rest).replace(
    /^[-:]\s+/,
    '',
  );
  return { path: name.replaceAll('[]', '').split('.').filter(Boolean), description, tags: [] };
}

/** What follows the brackets that a text opens with, if it does. */
function skipGroup(text: string, open: string, close: string): string {
  if (!text.startsWith(open)) return text;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === open) depth++;
    if (text[at] === close && --depth === 0) return text.slice(at + 1).trimStart();
  }
  return text;
}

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
