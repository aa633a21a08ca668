/** The rules of falling back: which of an agent's models to ask next, and when. They are pure. */
import type { ModelError, ModelErrorCode } from './model.js';

/** How one model has fared with one request. It is plain data, which each attempt leaves for the next. */
export interface Standing {
  /** Tells the model from the agent's others. */
  label: string;
  failures: number;
  /** Of the latest failure. */
  code?: ModelErrorCode;
  /** The earliest that the request may be sent to it again. */
  dueAtMs: number;
  /** It has had an outage, and until then it is asked only if all the others have had one too. */
  restsUntilMs?: number;
  /** It is not sent this request again. */
  isOut?: boolean;
}

export interface Setback {
  error: ModelError;
  /** The model's own bound. */
  attempts?: number;
  tookMs: number;
  nowMs: number;
}

export const REST_MS = 60_000;
/** A model that is slow to fail rests for longer, so that finding it still down takes little of a run's time. */
const REST_PER_MS_LOST = 5;
const MAX_REST_MS = 30 * 60_000;
/** With this many failures, or a request to wait for longer than this, a blip has become an outage. */
const BLIP = { failures: 3, waitMs: 10_000 };
const BACKOFF = { firstMs: 1_000, maxMs: 60_000 };

/** The first that is not resting or, if all are, the one that is due soonest. */
export function nextOf(standings: readonly Standing[], nowMs: number): Standing | undefined {
  const left = standings.filter(({ isOut }) => !isOut);
  return left.find(({ restsUntilMs = 0 }) => restsUntilMs <= nowMs) ?? left.sort((a, b) => a.dueAtMs - b.dueAtMs)[0];
}

/** Whether the provider is at fault, as opposed to the request or the model's settings. */
export function isProviderDown({ code }: ModelError): boolean {
  return code === 'model_unavailable' || code === 'model_quota';
}

export function afterFailure(before: Standing, { error, attempts = Infinity, tookMs, nowMs }: Setback): Standing {
  const failures = before.failures + 1;
  const waitMs = error.retryAfterMs || Math.min(BACKOFF.firstMs * 2 ** before.failures, BACKOFF.maxMs);
  const isOut = !error.retryable || failures >= attempts;
  const standing = { ...before, failures, code: error.code, dueAtMs: nowMs + waitMs, isOut };
  const wasDown = before.restsUntilMs !== undefined;
  const isBlip = !isOut && !wasDown && !error.isSilence && failures < BLIP.failures && waitMs <= BLIP.waitMs;
  if (isBlip || !isProviderDown(error)) return standing;
  const restMs = Math.max(REST_MS, waitMs, Math.min(tookMs * REST_PER_MS_LOST, MAX_REST_MS));
  return { ...standing, restsUntilMs: nowMs + restMs };
}
