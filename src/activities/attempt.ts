import { addAbortListener } from 'node:events';
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { CallPolicy } from '../core/calls.js';
import { type AttemptReport, OVERTIME_MS } from '../core/retries.js';
import type { JsonObject } from '../json/values.js';
import { tooSlow } from '../system/within-time.js';
import type { Outcome } from '../tools/invoke.js';
import { NoEffectError } from '../tools/tool-error.js';
import { interruption, toFailure, WIND_DOWN_MS } from './user-code.js';

/** A timer that fires this late was held up by a blocked event loop. */
const LATE_MS = 1_000;

/**
 * One attempt at a call. It decides when the tool's signal aborts, how long a tool that ignores it is waited for, and
 * what the workflow is told if there is no result.
 */
export class Attempt {
  /** Whether the tool may have acted, and whether its code has yet to return. */
  hasBegun = false;
  isRunning = false;
  /** The outcome that stands if the tool has finished and `postprocess` has not. */
  fallback?: Outcome;
  checked?: JsonObject;
  /** Abort listeners run outside the activity, where the SDK's functions would not find it. */
  private readonly context = Context.current();
  private readonly stop = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];
  private giveUp: (reason: unknown) => void = () => {};
  private isForShutdown = false;
  private policy?: CallPolicy;

  /** `forced` aborts if the worker must stop without waiting for its calls. */
  constructor(private readonly forced: AbortSignal) {}

  async run<T>(policy: CallPolicy, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.policy = policy;
    const cancellation = this.context.cancellationSignal;
    cancellation.throwIfAborted();
    const abandoned = new Promise<never>((_, reject) => {
      this.giveUp = reject;
    });
    this.startClock(policy.timeoutMs);
    const listeners = [
      addAbortListener(cancellation, () => this.interrupt(cancellation.reason)),
      addAbortListener(this.forced, () => this.abort(this.forced.reason, WIND_DOWN_MS, true)),
    ];
    try {
      return await Promise.race([abandoned, work(this.stop.signal)]);
    } catch (error) {
      throw this.stop.signal.aborted && !(error instanceof NoEffectError) ? this.stop.signal.reason : error;
    } finally {
      this.timers.forEach(clearTimeout);
      for (const listener of listeners) listener[Symbol.dispose]();
    }
  }

  /** Temporal retries only an attempt that may have acted, and that is over. The workflow decides on the others. */
  toFailure(error: unknown, { isFinal = false } = {}): Error {
    const report = this.toReport(error, isFinal);
    const details = this.context.cancellationDetails;
    if (details?.cancelRequested) return new CancelledFailure('Cancelled', [report]);
    // The SDK itself reports an operator's pause or reset of the activity, given this failure.
    if (details?.paused || details?.reset) return new CancelledFailure('Cancelled');
    const isInterrupted =
      error instanceof CancelledFailure && (this.context.cancellationSignal.aborted || this.forced.aborted);
    const { message, type, nonRetryable, nextRetryDelay, stack } = isInterrupted ? interruption() : toFailure(error);
    const failure = ApplicationFailure.create({
      message: report.ending === 'running' ? `${message} It may still be running.` : message,
      type: type ?? undefined,
      nonRetryable: nonRetryable || report.ending !== 'failed',
      nextRetryDelay: nextRetryDelay ?? undefined,
      details: [{ ...report, isFinal: report.isFinal || nonRetryable || undefined }],
    });
    return Object.assign(failure, { stack });
  }

  private toReport(error: unknown, isFinal: boolean): AttemptReport {
    const isVouched = error instanceof NoEffectError;
    const hasBegun = this.hasBegun && !isVouched;
    const common = { attempt: this.context.info.attempt, hasBegun, checked: this.checked };
    if (isVouched && error.isOutage !== false)
      return { ...common, ending: 'no_effect', retryAfterMs: error.retryAfterMs };
    if (!hasBegun)
      return { ...common, ending: this.context.cancellationDetails?.workerShutdown ? 'shutdown' : 'unbegun', isFinal };
    if (this.mustNotOverlap && !(this.forced.aborted && this.hasSpareAttempts)) return { ...common, ending: 'running' };
    return { ...common, ending: this.isForShutdown && this.hasSpareAttempts ? 'shutdown' : 'failed' };
  }

  /** Time for which the event loop was blocked is given back once, since the tool could not use it. */
  private startClock(ms: number, isExtension = false): void {
    const dueAtMs = performance.now() + ms;
    this.after(ms, () => {
      const lateMs = performance.now() - dueAtMs;
      if (lateMs > LATE_MS && !isExtension) return this.startClock(Math.min(lateMs, ms), true);
      this.abort(tooSlow(this.policy?.timeoutMs), this.mustNotOverlap ? OVERTIME_MS : 0);
    });
  }

  private interrupt(reason: unknown): void {
    if (!this.context.cancellationDetails?.workerShutdown) this.abort(reason, WIND_DOWN_MS);
    // A call that has only one attempt runs to its end. Any other is asked to stop.
    else if (this.hasSpareAttempts || !this.hasBegun)
      this.abort(reason, this.mustNotOverlap ? undefined : WIND_DOWN_MS, true);
  }

  private get mustNotOverlap(): boolean {
    return this.isRunning && !this.policy?.idempotent;
  }

  private get hasSpareAttempts(): boolean {
    return (this.policy?.attempts ?? 1) > 1;
  }

  /** Without `patienceMs`, the tool is waited for until its own timeout. */
  private abort(reason: unknown, patienceMs: number | undefined, isForShutdown = false): void {
    this.isForShutdown ||= isForShutdown && !this.stop.signal.aborted;
    this.stop.abort(reason);
    if (patienceMs !== undefined) this.after(patienceMs, () => this.giveUp(reason));
  }

  private after(ms: number, action: () => void): void {
    this.timers.push(setTimeout(action, ms));
  }
}
