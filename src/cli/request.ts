/** Works out what `pawl run` is to ask, and of which agent. */
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { type Attachment, MEDIA_TYPES } from '../core/attachments.js';
import type { RunStart } from '../core/start.js';
import { messageOf } from '../errors/errors.js';
import { decodeText } from '../text/decode.js';
import { UsageError } from './exit.js';

const USAGE = 'pawl run <agent> "<request>"';

/** `words` are the command's arguments, and `known` the names of the config's agents, if there is a config. */
export async function readRequest(
  words: string[],
  files: string[],
  known: string[] | undefined,
): Promise<Pick<RunStart, 'agent' | 'input'>> {
  const [first = '-'] = words;
  const namesAgent = words.length === 2 || (known ? known.includes(first) : first !== '-');
  const [agent = onlyAgent(known), given] = namesAgent ? words : [undefined, ...words];
  const attachments = await Promise.all(files.map(readAttachment));
  const content = given === '-' || (given === undefined && !process.stdin.isTTY) ? await readStdin() : (given ?? '');
  if (attachments.length > 0) return { agent, input: [{ role: 'user', content, attachments }] };
  if (content.trim() !== '') return { agent, input: content };
  throw new UsageError(`There is no request for the agent "${agent}". Use ${USAGE}, or pipe the request in.`);
}

function onlyAgent(known: string[] | undefined): string {
  const [only, ...others] = known ?? [];
  if (only !== undefined && others.length === 0) return only;
  const choice = known ? `The config has: ${known.join(', ')}` : 'There is no pawl.config.ts here to take it from';
  throw new UsageError(`Name the agent, as in ${USAGE}. ${choice}.`);
}

async function readStdin(): Promise<string> {
  const text = decodeText(await buffer(process.stdin));
  if (!/[\0\ufffd]/.test(text)) return text.trimEnd();
  throw new UsageError('Standard input is not text in UTF-8. Convert it, or use --attach for an image or a PDF.');
}

/** A file's name can lie about its type, and providers refuse one that is not what it is said to be. */
async function readAttachment(path: string): Promise<Attachment> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new UsageError(`Cannot attach ${path}: ${messageOf(cause)}.`, { cause });
  });
  const found = (await import('magic-bytes.js')).filetypemime(bytes.subarray(0, 100));
  const mediaType = MEDIA_TYPES.find((type) => found.includes(type));
  if (mediaType) return { mediaType, data: bytes.toString('base64'), name: basename(path) };
  throw new UsageError(`Cannot attach ${path}: it is not a PNG, JPEG, GIF, WebP or PDF. Pipe text in as the request.`);
}
