import type { StopReason } from '../core/messages.js';
import { messageOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { retryAfterMs } from '../net/http.js';
import { redactor } from '../text/secrets.js';
import {
  ENDINGS,
  type EndingMeaning,
  ERROR_RULES,
  type ErrorMeaning,
  IMPLIED_STATUSES,
  LABEL_FIELDS,
  QUOTED_TAIL,
  QUOTING_FIELDS,
  STATED_WAIT,
} from './meanings.js';
import type { ModelErrorCode } from './model.js';

interface Details {
  retryAfterMs?: number;
  /** A filter refused what the request says. */
  isFiltered?: boolean;
  /** The server could not parse or validate the model's reply. This is as much of the reply as it quotes. */
  botched?: string;
}

/** Why an attempt failed. Its message may quote the provider, so it must pass through `explain` before it is shown. */
export class Failure extends Error {
  constructor(
    readonly code: ModelErrorCode,
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

/** An error object as a provider wrote it. They agree on `message`, and on little else. */
type ReportedError = Record<string, unknown>;

/** How many gateways may have wrapped an error, and how much of it is searched for its meaning. */
const MAX_WRAPPINGS = 8;
const MAX_SEARCHED_LENGTH = 16_000;
const MAX_QUOTED_LENGTH = 500;

/** How the credential libraries of AWS, Azure and Google say that they have none, or that theirs are refused. */
const NO_CREDENTIALS =
  /^(Credential|(Aggregate)?Authentication(Required)?Error)|Could not load the default credentials|invalid_grant/;

/** The parser's message is dropped, as it quotes a few characters of the text, which redaction would not match. */
export function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Whether an event or a response is an error. */
export function isError(body: unknown): boolean {
  return isObject(body) && (Boolean(body.error) || body.type === 'error' || body.object === 'error');
}

/** Finds the error in a body, which may be text, an array, `{ error }` or the error itself. */
export function errorIn(body: unknown): ReportedError {
  let error: unknown = Array.isArray(body) ? body[0] : body;
  for (let depth = 0; depth < MAX_WRAPPINGS && isObject(error) && error.error; depth++) {
    // TGI, xAI and OpenRouter put a code beside the error, and a gateway may put its own message there.
    const { error: inner, message, error_type, code } = error;
    error = { error_type, code, wrapper: message, ...(isObject(inner) ? inner : { message: inner }) };
  }
  return isObject(error) ? error : { message: error };
}

/** Classifies an error that the provider reported, in an HTTP response or, given none, inside a stream. */
export function reportedFailure(body: unknown, http?: { status: number; headers?: Headers }): Failure {
  const reported = errorIn(body);
  const labels = labelsOf(reported, http?.headers);
  const status = http?.status ?? impliedStatus(reported, labels);
  const waitMs = retryAfterMs(http?.headers);
  const said = wordsOf(reported);
  const means = meaningOf({ reported, labels, status, hasWait: waitMs !== undefined || STATED_WAIT.test(said) });
  const message = `${http ? `it answered ${status}` : 'its stream reported an error'}${said && `: ${said}`}`;
  if (means === 'botched') return botched(message, reported.failed_generation);
  if (means === 'filtered') return new Failure('model_rejected', message, { isFiltered: true });
  return new Failure(asAdvised(means, http?.headers?.get('x-should-retry')), message, { retryAfterMs: waitMs });
}

/** The failure of a reply that its server could not parse. Another sample may be well formed. */
export function botched(message: string, written?: unknown): Failure {
  const quoted = typeof written === 'object' && written ? JSON.stringify(written) : String(written ?? '');
  return new Failure('model_unavailable', message, { botched: quoted });
}

/** Judges a finish or stop reason. Throws a `Failure` if the reply must be discarded. */
export function readEnding(
  reason: string | null | undefined,
  ifUnknown: EndingMeaning = 'done',
): { stop: StopReason; isOutOfContext?: true } {
  const means = ENDINGS.find(([pattern]) => pattern.test(reason ?? ''))?.[1] ?? ifUnknown;
  if (means === 'botched') throw botched(`its reply ended with "${reason}"`);
  if (means === 'broken') throw new Failure('model_unavailable', `its reply ended with "${reason}"`);
  return means === 'out_of_context' ? { stop: 'truncated', isOutOfContext: true } : { stop: means };
}

/** Classifies anything thrown during an attempt. SDK errors are known by shape, as the SDK may be the user's copy. */
export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  if (isObject(thrown) && typeof thrown.status === 'number') {
    const headers = thrown.headers instanceof Headers ? thrown.headers : undefined;
    return reportedFailure(thrown.error ?? thrown.message, { status: thrown.status, headers });
  }
  const cause = rootCause(thrown);
  if (isObject(cause) && cause.code === 'ECONNREFUSED') {
    return new Failure('model_unavailable', 'nothing is listening there');
  }
  if (messageOf(cause) === 'unexpected redirect') {
    return new Failure('model_rejected', 'it answered with a redirect, so set the base URL to where that leads');
  }
  if (cause instanceof Error && NO_CREDENTIALS.test(`${cause.name} ${cause.message}`))
    return new Failure('model_auth', cause.message);
  return new Failure('model_unavailable', `the exchange broke down: ${messageOf(cause)}`);
}

function meaningOf(error: { reported: ReportedError; labels: string; status: number; hasWait: boolean }): ErrorMeaning {
  const { reported, labels, status, hasWait } = error;
  // A gateway may put its upstream's error in any field.
  const whole = JSON.stringify(reported, (key, value: unknown) => (QUOTING_FIELDS.includes(key) ? undefined : value));
  const message = typeof reported.message === 'string' ? reported.message : '';
  const words = [labels, message, whole.replaceAll('\\', '')]
    .map((text) => text.slice(0, MAX_SEARCHED_LENGTH).replace(QUOTED_TAIL, ''))
    .join('\n');
  const rule = ERROR_RULES.find(
    (rule) =>
      (rule.hasWait ?? hasWait) === hasWait &&
      (rule.onlyWith ?? status) === status &&
      (rule.labels?.test(labels) || rule.words?.test(words) || rule.statuses?.includes(status)),
  );
  return rule?.means ?? (status >= 500 ? 'model_unavailable' : 'model_rejected');
}

/** OpenAI and Anthropic can say outright whether to try again. That settles it, unless a person must act. */
function asAdvised(code: ModelErrorCode, shouldRetry: string | null | undefined): ModelErrorCode {
  if (shouldRetry === 'false' && code === 'model_unavailable') return 'model_rejected';
  return shouldRetry === 'true' && (code === 'model_rejected' || code === 'model_not_found')
    ? 'model_unavailable'
    : code;
}

/** The error's types and codes, one to a line. Bedrock names its errors in a header. */
function labelsOf(reported: ReportedError, headers: Headers | undefined): string {
  const labels = [reported, reported.metadata, reported.details]
    .filter(isObject)
    .flatMap((part) => [...LABEL_FIELDS.map((field) => part[field]), ...QUOTING_FIELDS.filter((field) => part[field])]);
  return [...labels, headers?.get('x-amzn-errortype')].filter((label) => typeof label === 'string').join('\n');
}

function impliedStatus(reported: ReportedError, labels: string): number {
  const { status_code, http_status_code, code, status } = reported;
  const stated = [status_code, http_status_code, code, status].map(Number).find((each) => each >= 400 && each <= 599);
  return stated ?? IMPLIED_STATUSES.find(([pattern]) => pattern.test(labels))?.[1] ?? 500;
}

function wordsOf(reported: ReportedError): string {
  // OpenRouter's message is generic, and the upstream provider's is in the metadata.
  const upstream = isObject(reported.metadata) ? reported.metadata.raw : undefined;
  const texts = [
    reported.wrapper,
    reported.message ?? reported.Message ?? reported.detail ?? reported.code ?? reported.type,
    upstream,
  ].filter(Boolean);
  return texts.map((text) => (typeof text === 'string' ? text : JSON.stringify(text))).join(': ');
}

export function rootCause(error: unknown): unknown {
  let cause = error;
  for (let depth = 0; depth < MAX_WRAPPINGS && cause instanceof Error && cause.cause; depth++) cause = cause.cause;
  return cause;
}

/** A provider's words as one short sentence that is safe to record. */
export function tidy(text: string, secrets: readonly unknown[]): string {
  // Secrets go first, as cutting the text could leave half of one that no longer matches.
  return shorten(redact(text, secrets).replace(/\s+/g, ' '));
}

export function redact(text: string, secrets: readonly unknown[]): string {
  // OpenAI quotes both ends of a wrong key, with stars between them. Fetch quotes a URL that has a password. AWS
  // quotes the headers of a request whose signature is wrong, with a session token that the client may not show.
  const isRevealing = (word: string): boolean => /\*{4}|:\/\/[^/]*@|x-amz-security-token:/i.test(word);
  return redactor(secrets)(text).replace(/\S+/g, (word) => (isRevealing(word) ? '[redacted]' : word));
}

/** Cuts a long text, and ends a short one with a full stop. */
export function shorten(text: string, maxLength = MAX_QUOTED_LENGTH): string {
  if (text.length > maxLength) return `${text.slice(0, maxLength)}…`;
  return `${text.trim().replace(/\.$/, '')}.`;
}
