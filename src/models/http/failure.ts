import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { retryAfterMs } from '../../core/retry-after.js';
import type { ModelErrorCode } from '../errors.js';

/** Why an attempt failed. Its message may quote the provider, so it must pass through `explain` before it is shown. */
export class Failure extends Error {
  constructor(
    readonly code: ModelErrorCode,
    message: string,
    readonly details: { retryAfterMs?: number; isSilence?: boolean; reported?: ReportedError } = {},
  ) {
    super(message);
  }
}

/** An error object as a provider wrote it. They agree on `message`, and on little else. */
export type ReportedError = Record<string, unknown>;

/** The status that each kind of error would have had, had it not arrived in a stream after a 200. */
const STATUS_BY_LABEL: [RegExp, number][] = [
  [/authentication_error|permission_error|invalid_api_key|accessDeniedException/i, 401],
  [/not_found|resourceNotFoundException/i, 404],
  [/request_too_large/, 413],
  [/rate_limit|slow_down/, 429],
  [/invalid_|_policy|content_filter|validationException/i, 400],
];
const QUOTA_LABEL = /insufficient_quota|billing|credit_balance|spend_limit|usage_limit|serviceQuotaExceeded/i;
const QUOTA_MESSAGE =
  /credit balance is too low|reached your specified (workspace )?API usage limits|too many tokens per day/i;
const OVERFLOW_LABEL = /context_length_exceeded|exceed_context_size/;
const OVERFLOW_MESSAGE =
  /(prompt|input) is too long|maximum context length|exceeds? (the )?(available )?context|input token count.{0,40}exceeds|^request too large/i;
/** Limits on all of a request's files together. A long conversation reaches them, and compaction is the cure. */
const TOO_MANY_FILES =
  /too much media|too many images|maximum number of images|many-image requests|maximum of \d+ PDF pages|total image size|at most \d+ image|contains \d+ images|image count \d+ exceeds/i;

/** Groq reports a botched tool call as the client's fault, and Bedrock a model's failure as a 424. Either may pass. */
const PASSING_LABEL = /tool_use_failed|model(Stream)?ErrorException/i;
/** How the credential libraries of AWS, Azure and Google say that they have none, or that theirs are refused. */
const NO_CREDENTIALS =
  /^(Credential|(Aggregate)?Authentication(Required)?Error)|Could not load the default credentials|invalid_grant/;

/** Finds the error in a body, which may be text, an array, `{ error }` or the error itself. */
export function errorIn(body: unknown): ReportedError {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  const error = isObject(outer) && outer.error ? outer.error : outer;
  return isObject(error) ? error : { message: error };
}

/** Classifies an error that the provider reported, in an HTTP response or, given none, inside a stream. */
export function reportedFailure(body: unknown, http?: { status: number; headers?: Headers }): Failure {
  const reported = errorIn(body);
  const said = wordsOf(reported);
  const details = isObject(reported.details) ? reported.details : {};
  // Bedrock names its errors in a header.
  const labels = [reported.type, reported.code, details.error_code, http?.headers?.get('x-amzn-errortype')].join(' ');
  const status = http?.status ?? impliedStatus(reported, labels);
  const code = classify({ status, labels, said, shouldRetry: http?.headers?.get('x-should-retry') });
  const message = `${http ? `it answered ${status}` : 'its stream reported an error'}${said && `: ${said}`}`;
  return new Failure(code, message, { reported, retryAfterMs: retryAfterMs(http?.headers) });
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

/** Meaning comes before status: a spent quota can be a 429, and an overflow a 500, yet neither passes with time. */
function classify(error: {
  status: number;
  labels: string;
  said: string;
  shouldRetry?: string | null;
}): ModelErrorCode {
  const { status, labels, said, shouldRetry } = error;
  if (status === 402 || QUOTA_LABEL.test(labels) || QUOTA_MESSAGE.test(said)) return 'model_quota';
  if (status === 413 || OVERFLOW_LABEL.test(labels) || OVERFLOW_MESSAGE.test(said)) return 'context_overflow';
  if (status !== 429 && TOO_MANY_FILES.test(said)) return 'context_overflow';
  // Gemini answers a wrong key with 400.
  if (status === 401 || status === 403 || /API key not valid|pass a valid API key/i.test(said)) return 'model_auth';
  if (shouldRetry === 'true' || PASSING_LABEL.test(labels)) return 'model_unavailable';
  if (status === 404 || labels.includes('model_not_found') || /model identifier is invalid/.test(said))
    return 'model_not_found';
  const passes = status === 408 || status === 409 || status === 429 || (status >= 500 && status !== 501);
  return passes && shouldRetry !== 'false' ? 'model_unavailable' : 'model_rejected';
}

function impliedStatus(reported: ReportedError, labels: string): number {
  const stated = Number(reported.status_code ?? reported.code);
  if (stated >= 400 && stated <= 599) return stated;
  return STATUS_BY_LABEL.find(([pattern]) => pattern.test(labels))?.[1] ?? 500;
}

function wordsOf(reported: ReportedError): string {
  // OpenRouter's message is generic, and the upstream provider's is in the metadata.
  const upstream = isObject(reported.metadata) ? reported.metadata.raw : undefined;
  const texts = [
    reported.message ?? reported.Message ?? reported.detail ?? reported.code ?? reported.type,
    upstream,
  ].filter(Boolean);
  return texts.map((text) => (typeof text === 'string' ? text : JSON.stringify(text))).join(': ');
}

function rootCause(error: unknown): unknown {
  let cause = error;
  for (let depth = 0; depth < 8 && cause instanceof Error && cause.cause; depth++) cause = cause.cause;
  return cause;
}
