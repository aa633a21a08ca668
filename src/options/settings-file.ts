import { readFileSync } from 'node:fs';
import { applyEdits, type Edit, type JSONPath, parse, printParseErrorCode, visit } from 'jsonc-parser';
import { decodeText } from '../text/decode.js';
import { mistake } from './rules.js';

const SYNTAX = { allowTrailingComma: true };

/** Reads a file that a definition names. In an error, `subject` names the definition and `what` the file. */
export function readText(subject: string, what: string, path: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    throw mistake(subject, `${what} cannot be read (${(error as NodeJS.ErrnoException).code}). Check its path`);
  }
}

/**
 * Reads JSON that may have comments and trailing commas. Where `matters`, a key that comes twice is refused. Where
 * `isText`, a number is given as it was written, since JavaScript would round a long id and make 1.10 into 1.1.
 */
export function readJsonc(
  subject: string,
  path: string,
  matters: (at: JSONPath, content: unknown) => boolean,
  isText: (at: JSONPath) => boolean = () => false,
): unknown {
  const text = readText(subject, 'the file', path);
  const content: unknown = parse(text, [], SYNTAX);
  const quotings: Edit[] = [];
  visit(
    text,
    {
      onLiteralValue(value, offset, length, _line, _column, pathOf) {
        if (typeof value !== 'number' || !isText(pathOf())) return;
        quotings.push({ offset, length, content: `"${text.slice(offset, offset + length)}"` });
      },
      onError(code, _offset, _length, line, column) {
        const where = `line ${line + 1}, column ${column + 1}`;
        throw mistake(subject, `it is not JSON at ${where} (${printParseErrorCode(code)}). Correct it there`);
      },
    },
    SYNTAX,
  );
  const repeat = findRepeatedKey(text, (at) => !isComment(String(at.at(-1))) && matters(at, content));
  if (repeat) {
    throw mistake(subject, `line ${repeat.line} has ${JSON.stringify(repeat.key)} a second time. Remove or rename one`);
  }
  return parse(applyEdits(text, quotings), [], SYNTAX);
}

/** The first key that its object has already, among those where it `matters`. The later value would silently win. */
export function findRepeatedKey(
  text: string,
  matters: (at: JSONPath) => boolean = () => true,
): { key: string; line: number } | undefined {
  const objects: Set<string>[] = [];
  let first: { key: string; line: number } | undefined;
  visit(
    text,
    {
      onObjectBegin: () => void objects.push(new Set()),
      onObjectEnd: () => void objects.pop(),
      onObjectProperty(key, _offset, _length, line, _column, pathOf) {
        if (objects.at(-1)?.has(key) && matters([...pathOf(), key])) first ??= { key, line: line + 1 };
        objects.at(-1)?.add(key);
      },
    },
    SYNTAX,
  );
  return first;
}

/** Strict JSON has no comments, so people write them as keys. */
export function isComment(key: string): boolean {
  return /^(\/\/|#|[_$]*comment)/i.test(key);
}
