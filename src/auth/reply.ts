/** Reads what an authorization server answers, and words its failures. */
import { MAX_DEPTH } from '../core/bounds.js';
import { messageOf } from '../errors/errors.js';
import { markNumbers, plainValue } from '../json/number-marks.js';
import { isObject, type Json, type JsonObject, nestsDeeperThan } from '../json/values.js';
import { AddressError } from '../net/address-guard.js';
import { readAtMost } from '../net/body.js';
import { decodeText } from '../text/decode.js';
import { preview } from '../text/fit.js';
import { redactor } from '../text/secrets.js';
import { secretsOf } from './token-info.js';

const MAX_REPLY_BYTES = 256_000;
export const MAX_REASON_LENGTH = 300;

/** The standard names the first two. HubSpot, Zoom, Notion and Reddit use the others. */
const REASON_FIELDS = ['error', 'error_description', 'status', 'code', 'reason', 'message', 'detail'];

/**
 * What is known to be at fault. With `grant` or `client`, the provider has said that the code or refresh token, or the
 * client itself, is no good. With `set_up`, no retry can help. Any other failure may pass.
 */
type Fault = 'grant' | 'client' | 'set_up';

/** A provider's failure. The message holds no secret, and there is no `cause` that could hold one. */
export class ProviderError extends Error {
  override readonly name = 'ProviderError';

  constructor(
    message: string,
    readonly fault?: Fault,
  ) {
    super(message);
  }
}

export interface Reply {
  status: number;
  isOk: boolean;
  /** The body's fields, if it is a JSON object. */
  fields?: JsonObject;
  text: string;
}

/** Waits for a request and its body. `subject` names the other side in errors. */
export async function readReply(subject: string, request: Promise<Response>): Promise<Reply> {
  try {
    const { status, ok, body } = await request;
    const bytes = await readAtMost(body, MAX_REPLY_BYTES);
    if (!bytes) throw new ProviderError(`${subject} sent more than ${MAX_REPLY_BYTES} bytes.`);
    const text = decodeText(bytes);
    return { status, isOk: ok, fields: parseFields(text), text };
  } catch (error) {
    throw toUnreachable(subject, error);
  }
}

export function toUnreachable(subject: string, error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  if (error instanceof AddressError) {
    return new ProviderError(`${subject} was not asked. ${error.message}`, error.code ? undefined : 'set_up');
  }
  const cause = isObject(error) && isObject(error.cause) ? error.cause : error;
  const reason = isObject(cause) && typeof cause.code === 'string' ? cause.code : messageOf(cause);
  return new ProviderError(`${subject} could not be reached (${preview(reason, MAX_REASON_LENGTH)}).`);
}

/** An id that is too long for a JavaScript number, as Instagram's are, becomes a string. */
function parseFields(text: string): JsonObject | undefined {
  try {
    const fields: Json = JSON.parse(markNumbers(text), (_, value: Json) => plainValue(value));
    return isObject(fields) && !nestsDeeperThan(fields, MAX_DEPTH) ? fields : undefined;
  } catch {
    return undefined;
  }
}

/** The codes and sentences with which a reply explains itself. Facebook nests them, and others list them. */
export function reasonsIn(fields: JsonObject = {}): string[] {
  const nested = [fields.error, fields.errors].flat().slice(0, 5);
  const all = [fields, ...nested].flatMap((each) => (isObject(each) ? REASON_FIELDS.map((key) => each[key]) : [each]));
  return [...new Set(all.filter((each) => typeof each === 'string'))];
}

/** A reply's status and its own words for what went wrong, without the secrets of the request or of the reply. */
export function describeReply({ status, isOk, fields, text }: Reply, secrets: readonly unknown[] = []): string {
  // A success in an unknown format may hold a token, so it is never quoted.
  const unparsed = isOk ? 'a reply that is not a JSON object' : text.slice(0, 20_000).replace(/<[^<>]*>/g, ' ');
  const said = fields ? reasonsIn(fields).join(': ') : unparsed;
  const reason = preview(redactor([...secrets, ...secretsOf(fields)])(said), MAX_REASON_LENGTH);
  return `status ${status}${reason && `, ${reason.replace(/\.$/, '')}`}`;
}
