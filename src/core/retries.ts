/**
 * When a call may run again. Functions, connectors and programs all get their policy here, and the workflow asks here
 * after every attempt that gives no result.
 */
import { isObject, type JsonObject } from '../json/values.js';
import { aCount, type Rule } from '../options/rules.js';

/** What a tool's source knows of it, where the user's options are silent. */
export type Effects = 'none' | 'idempotent' | 'unknown';

export interface RetryOptions {
  approval?: unknown;
  atMostOnce?: unknown;
  idempotent?: boolean;
  attempts?: number;
}

export interface RetryPolicy {
  atMostOnce: boolean;
  /** Only the policies that the first release recorded lack this. */
  idempotent?: boolean;
  /** The tool changes nothing, so a call's outcome is never unknown. */
  isReadOnly?: boolean;
  /** How many attempts may act. */
  attempts: number;
  /** The user's own `attempts`, which also bounds those that did nothing. */
  givenAttempts?: number;
}

/** Whether the first release recorded this policy. */
export function isFirstRelease({ idempotent }: RetryPolicy): boolean {
  return idempotent === undefined;
}

const DEFAULT_ATTEMPTS = 3;

export function retryPolicyOf(options: RetryOptions, effects?: Effects): RetryPolicy {
  const { approval, attempts, idempotent } = options;
  // A server's word that a call is idempotent does not outweigh the user's asking for approval.
  const isWeighty = effects === 'unknown' || (Boolean(approval) && effects !== 'none');
  const byDefault = idempotent === undefined ? isWeighty && attempts === undefined : !idempotent;
  const atMostOnce = Boolean(options.atMostOnce ?? byDefault);
  return {
    atMostOnce,
    idempotent: !atMostOnce && (idempotent ?? (effects === 'none' || effects === 'idempotent')),
    isReadOnly: (!atMostOnce && effects === 'none') || undefined,
    attempts: atMostOnce ? 1 : (attempts ?? DEFAULT_ATTEMPTS),
    givenAttempts: attempts,
  };
}

/** How long a call that is not idempotent is waited for after its timeout, so that no second attempt overlaps it. */
export const OVERTIME_MS = 60_000;

/** How long a silent worker is waited for. Taking it for dead too soon costs only a call that is not idempotent. */
export function defaultHeartbeatTimeoutMs({ idempotent }: RetryPolicy): number {
  return idempotent ? 10_000 : 60_000;
}

export const aHeartbeatTimeout: Rule = {
  expected: 'a whole number of milliseconds, from a second to a day',
  accepts: (value) => aCount(24 * 3_600_000).accepts(value) && Number(value) >= 1_000,
};

/** How the last attempt of a `runTool` activity ended. Recorded histories hold this shape, in a failure's details. */
export interface AttemptReport {
  /**
   * - `unbegun`: something failed before the tool was called.
   * - `no_effect`: the tool vouches that it did nothing.
   * - `shutdown`: its worker had to stop.
   * - `lost`: its worker fell silent. Only the workflow can say this.
   * - `failed`: the tool threw.
   * - `running`: the tool ignored its signal, and was left running.
   */
  ending: 'unbegun' | 'no_effect' | 'shutdown' | 'lost' | 'failed' | 'running';
  /** The attempt's number in its activity. Any earlier one may have acted, as Temporal retries no other kind. */
  attempt: number;
  /** Whether this attempt may have acted. */
  hasBegun: boolean;
  isFinal?: boolean;
  retryAfterMs?: number;
  /** The arguments that ran, if checking changed them and they are small. */
  checked?: JsonObject;
}

export function asReport(details: unknown): AttemptReport | undefined {
  return isObject(details) && 'ending' in details ? (details as unknown as AttemptReport) : undefined;
}

export function mayHaveActed({ attempt, hasBegun }: AttemptReport): boolean {
  return hasBegun || attempt > 1;
}

const NO_EFFECT_PATIENCE_MS = 10 * 60_000;
const MAX_BACKOFF_MS = 60_000;
/** A tool's own `retryAfterMs` is obeyed this often before the usual backoff begins under it. */
const EAGER_RETRIES = 5;
const MAX_SHUTDOWNS = 50;

/** The attempts at one call. Temporal cannot give an attempt back, so one that is not to count is scheduled anew. */
export class Attempts {
  /** All of them, for `ctx.attempt`. */
  made: number;
  private spent = 0;
  private waitedMs = 0;
  private readonly endings = new Map<AttemptReport['ending'], number>();

  constructor(made = 0) {
    this.made = made;
  }

  /** How many attempts the next activity may make. */
  left({ attempts, givenAttempts, atMostOnce }: RetryPolicy): number {
    const idle = givenAttempts === undefined || atMostOnce ? 0 : this.count('no_effect');
    return Math.max(attempts - this.spent - idle, 1);
  }

  /** Notes how an activity ended. It gives the wait before the next, or nothing if there is to be none. */
  after(policy: RetryPolicy, { ending, attempt, isFinal, retryAfterMs }: AttemptReport): number | undefined {
    const count = this.count(ending) + 1;
    this.endings.set(ending, count);
    this.made += attempt;
    if (ending !== 'lost') this.spent += attempt - 1;
    switch (ending) {
      case 'unbegun':
        return !isFinal && count < Math.max(policy.attempts, DEFAULT_ATTEMPTS) ? backoff(count) : undefined;
      case 'no_effect': {
        // Whoever is waiting to read something is better told soon that it is out of reach.
        const limit = policy.givenAttempts ?? (policy.isReadOnly ? DEFAULT_ATTEMPTS : undefined);
        if (limit === undefined ? this.waitedMs >= NO_EFFECT_PATIENCE_MS : this.spent + count >= limit)
          return undefined;
        const waitMs = Math.max(retryAfterMs ?? backoff(count), backoff(count - EAGER_RETRIES));
        this.waitedMs += waitMs;
        return waitMs;
      }
      case 'shutdown':
        return count <= MAX_SHUTDOWNS ? 0 : undefined;
      case 'lost':
        // A blocked worker goes on taking attempts through the polls that it has open, and can swallow all three.
        return policy.idempotent && policy.givenAttempts === undefined && count === 1 ? 0 : undefined;
      case 'failed':
      case 'running':
        return undefined;
    }
  }

  private count(ending: AttemptReport['ending']): number {
    return this.endings.get(ending) ?? 0;
  }
}

function backoff(failures: number): number {
  return Math.ceil(Math.min(1_000 * 2 ** (failures - 1), MAX_BACKOFF_MS));
}
