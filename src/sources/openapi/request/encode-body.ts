import { randomUUID } from 'node:crypto';
import { writeJson } from '../../../json/number-marks.js';
import { asList } from '../../../json/schema.js';
import { isObject, type Json, type JsonObject } from '../../../json/values.js';
import { essenceOf, isJsonType } from '../../../net/http.js';
import { ToolError } from '../../../tools/public.js';
import { asText } from '../document/document.js';
import type { Body } from '../input/body.js';
import {
  escapeFor,
  joinPairs,
  type Pair,
  percentEncode,
  refuseLookalikes,
  textOf,
  toPairs,
  toQuery,
  verbatim,
} from './styles.js';

interface Content {
  bytes: Uint8Array;
  mediaType: string;
}

interface Part {
  name?: string;
  bytes: Uint8Array;
  mediaType?: string;
  filename?: string;
}

const JSON_TYPE = 'application/json';

export function encodeBody(body: Body, value: Json): Content {
  const { kind, jsonPatchType, positions } = body;
  // Text is always written as UTF-8, so it must not be called anything else.
  const mediaType = kind === 'file' ? body.mediaType : body.mediaType.replace(/charset=[^;]*/i, 'charset=utf-8');
  if (jsonPatchType && Array.isArray(value) && value.every((item) => isObject(item) && 'op' in item)) {
    return { bytes: Buffer.from(writeJson(value)), mediaType: jsonPatchType };
  }
  switch (kind) {
    case 'json':
      return { bytes: Buffer.from(writeJson(value)), mediaType };
    case 'sequence': {
      const start = essenceOf(mediaType).endsWith('json-seq') ? '\x1e' : '';
      const lines = asList(value).map((item) => `${start}${writeJson(item)}\n`);
      return { bytes: Buffer.from(lines.join('')), mediaType };
    }
    case 'text':
      // Left to itself, a server may read text as Latin-1.
      return {
        bytes: Buffer.from(textOf(value)),
        mediaType: /^text\/[^;]*$/.test(mediaType) ? `${mediaType}; charset=utf-8` : mediaType,
      };
    case 'file': {
      const file = toFile('body', value, mediaType);
      return { bytes: file.bytes, mediaType: mediaType.includes('*') ? file.mediaType : mediaType };
    }
    case 'form':
      return { bytes: Buffer.from(toQuery(formPairs(body, fieldsOf(body, 'body', value)))), mediaType };
    case 'multipart':
      return toMultipart(
        positions ? partsAt(positions, value) : partsOf(body, fieldsOf(body, 'body', value)),
        mediaType,
      );
  }
}

/** Writes a parameter that is the whole query. It may not set a key in `reserved`. */
export function encodeQuery(content: Body, field: string, value: Json, reserved: string[]): string {
  if (content.kind !== 'form') return percentEncode(content.kind === 'json' ? writeJson(value) : textOf(value));
  const pairs = formPairs(content, fieldsOf(content, field, value));
  refuseLookalikes(
    field,
    pairs.map(([key]) => key),
    reserved,
  );
  return toQuery(pairs);
}

function fieldsOf({ fields: declared }: Body, owner: string, value: Json): [string, Json][] {
  if (!isObject(value))
    throw new ToolError(`Nothing was sent: "${owner}" must be an object with the fields of the form.`);
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  const given = fields.map(([name]) => name);
  const known = given.filter((name) => declared.has(name));
  refuseLookalikes(
    owner,
    given.filter((name) => !declared.has(name)),
    known,
  );
  return fields;
}

/** With no style, a list repeats its name and an object is JSON. */
function formPairs({ encodings }: Body, fields: [string, Json][]): Pair[] {
  const written = fields.map(([name, value]) => {
    const { style, mediaType } = encodings.get(name) ?? {};
    const chosen = style ?? {
      style: 'form',
      explode: true,
      mediaType: mediaType ?? (isObject(value) ? JSON_TYPE : undefined),
    };
    return [name, toPairs(name, value, chosen, escapeFor(chosen))] as const;
  });
  return joinPairs(written, []);
}

function partsOf({ encodings, files }: Body, fields: [string, Json][]): Part[] {
  const names = fields.map(([name]) => name);
  return fields.flatMap(([name, value]): Part[] => {
    const { style, mediaType } = encodings.get(name) ?? {};
    const items = (Array.isArray(value) ? value : [value]).filter((item) => item !== null);
    const [file] = files.get(name) ?? [];
    if (file) return items.map((item) => ({ name, ...toFile(name, item, mediaType ?? asText(file.contentMediaType)) }));
    if (style) {
      const pairs = joinPairs([[name, toPairs(name, value, style, verbatim)]], names);
      return pairs.map(([key, text]) => ({ name: key, bytes: Buffer.from(text) }));
    }
    if (isJsonType(mediaType ?? '')) return [{ name, bytes: Buffer.from(writeJson(value)), mediaType }];
    return items.map((item) => ({
      name,
      bytes: Buffer.from(textOf(item)),
      mediaType: typeof item === 'object' ? JSON_TYPE : concrete(mediaType),
    }));
  });
}

function partsAt({ first, others }: NonNullable<Body['positions']>, value: Json): Part[] {
  return asList(value).map((item, at): Part => {
    const { mediaType = '', files } = first[at] ?? others;
    if (files.length > 0) return toFile(`body.${at}`, item, mediaType);
    const type = concrete(mediaType) ?? (typeof item === 'object' ? JSON_TYPE : 'text/plain; charset=utf-8');
    return { bytes: Buffer.from(isJsonType(type) ? writeJson(item) : textOf(item)), mediaType: type };
  });
}

function concrete(mediaType: string | undefined): string | undefined {
  return mediaType && !mediaType.includes('*') ? mediaType : undefined;
}

function toFile(name: string, value: Json, declaredType: string): Content & { filename: string } {
  const file: JsonObject = isObject(value) ? value : { text: textOf(value) };
  const { text, base64, filename = name, mediaType = concrete(declaredType) ?? 'application/octet-stream' } = file;
  const about = { filename: String(filename), mediaType: String(mediaType) };
  if (typeof text === 'string' && base64 === undefined) return { bytes: Buffer.from(text), ...about };
  // Node skips what is not base64, which would send a damaged file with no complaint.
  const digits =
    typeof base64 === 'string' && text === undefined ? base64.replace(/\s/g, '').replace(/==?$/, '') : undefined;
  if (digits !== undefined && /^[\w+/-]*$/.test(digits) && digits.length % 4 !== 1) {
    return { bytes: Buffer.from(digits, 'base64'), ...about };
  }
  throw new ToolError(`Nothing was sent: the file in "${name}" needs either "text" or valid "base64", and not both.`);
}

/** `FormData` cannot give a part a media type without making it a file, and it changes line breaks. */
function toMultipart(parts: Part[], type: string): Content {
  const boundary = `pawl-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
  const chunks = parts.flatMap(({ name, filename, mediaType, bytes }) => {
    const file = filename === undefined ? '' : `; filename=${quoted(filename)}`;
    const head = [
      `--${boundary}`,
      ...(name === undefined ? [] : [`Content-Disposition: form-data; name=${quoted(name)}${file}`]),
      ...(mediaType ? [`Content-Type: ${mediaType.replace(/\p{Cc}/gu, '')}`] : []),
    ];
    return [Buffer.from(`${head.join('\r\n')}\r\n\r\n`), bytes, Buffer.from('\r\n')];
  });
  const bytes = Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]);
  return { bytes, mediaType: `${type}; boundary=${boundary}` };
}
