/** AWS's side of Signature Version 4 and of the binary event stream, written without its SDK. */
import { createHash, createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { crc32 } from 'node:zlib';

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const hmac = (key: string | Buffer, text: string) => createHmac('sha256', key).update(text).digest();

/** The `authorization` that this request should have, and the canonical form that AWS quotes if it has another. */
export function signatureOf(
  { method, url, headers }: IncomingMessage,
  raw: string,
  { accessKey, secretKey, region }: { accessKey: string; secretKey: string; region: string },
): { authorization: string; canonical: string } {
  const signed = /SignedHeaders=([^,]+)/.exec(headers.authorization ?? '')?.[1] ?? 'host';
  const lines = signed.split(';').map((name) => `${name}:${headers[name]}\n`);
  const path = url.split('/').map(encodeURIComponent).join('/');
  const canonical = [method, path, '', lines.join(''), signed, sha256(raw)].join('\n');
  const date = String(headers['x-amz-date']);
  const scope = [date.slice(0, 8), region, 'bedrock', 'aws4_request'];
  const key = scope.reduce<string | Buffer>(hmac, `AWS4${secretKey}`);
  const signature = hmac(key, ['AWS4-HMAC-SHA256', date, scope.join('/'), sha256(canonical)].join('\n'));
  const credential = `Credential=${accessKey}/${scope.join('/')}`;
  return {
    authorization: `AWS4-HMAC-SHA256 ${credential}, SignedHeaders=${signed}, Signature=${signature.toString('hex')}`,
    canonical,
  };
}

export function chunkFrame(json: string): Buffer {
  const payload = { bytes: Buffer.from(json).toString('base64'), p: 'abcdefgh' };
  return eventFrame({ ':message-type': 'event', ':event-type': 'chunk' }, payload);
}

export function exceptionFrame(name: string, message: string): Buffer {
  return eventFrame({ ':message-type': 'exception', ':exception-type': name }, { message });
}

const STRING_TYPE = 7;

function eventFrame(headers: Record<string, string>, payload: object): Buffer {
  const head = Buffer.concat(
    Object.entries({ ...headers, ':content-type': 'application/json' }).flatMap(([name, value]) =>
      [[name.length], name, [STRING_TYPE, 0, value.length], value].map((part) => Buffer.from(part as string)),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([uint32(16 + head.length + body.length), uint32(head.length)]);
  const message = Buffer.concat([prelude, uint32(crc32(prelude)), head, body]);
  return Buffer.concat([message, uint32(crc32(message))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
