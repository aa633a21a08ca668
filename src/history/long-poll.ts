/**
 * Long polls of history. A busy server can wake one with news that is older than its page token.
 * The server then refuses the token, or gives back an earlier one, so that events come again.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { temporal } from '@temporalio/proto';
import { GRPC, grpcCodeOf, isOutage } from './grpc.js';

export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

export type PageRequest = temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryRequest;

/** Set while a long poll is sent, so that Pawl's connection hands back a refusal at once and does not retry it. */
export const longPolling = new AsyncLocalStorage<boolean>();

/** Whether the same request may yet succeed. A request that has a token was accepted before, with all its other fields. */
export function isWorthRepeating({ nextPageToken }: PageRequest, error: unknown): boolean {
  return isOutage(error) || (nextPageToken !== undefined && grpcCodeOf(error) === GRPC.invalidArgument);
}

/** A filter for one reading of one execution, which passes each event the first time that it comes. */
export function firstSightings(): (event: HistoryEvent) => boolean {
  let shownUpTo = 0;
  let recordedUpTo = 0;
  return (event) => {
    const id = Number(event.eventId);
    if (id <= (mayBeUnrecorded(event) ? shownUpTo : recordedUpTo)) return false;
    shownUpTo = id;
    if (!mayBeUnrecorded(event)) recordedUpTo = id;
    return true;
  };
}

/** A workflow task that is being retried is shown before it is recorded, under ids that other events may yet take. */
export function mayBeUnrecorded(event: HistoryEvent): boolean {
  return Boolean(event.workflowTaskScheduledEventAttributes ?? event.workflowTaskStartedEventAttributes);
}

/** Lets readers that have reached the same place in a history share one request for what comes next. */
export class SharedPolls<T> {
  private readonly open = new Map<string, { answer: Promise<T>; readers: number; stop: AbortController }>();

  /** Joins the request with this key, or makes it. It is aborted once all its readers' signals have been. */
  join(key: string, signal: AbortSignal, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const stop = new AbortController();
      const poll = this.open.get(key) ?? { answer: request(stop.signal), readers: 0, stop };
      this.open.set(key, poll);
      poll.readers++;
      const drop = (): boolean => this.open.get(key) === poll && this.open.delete(key);
      const leave = (): void => {
        reject(signal.reason);
        if (--poll.readers === 0 && drop()) poll.stop.abort();
      };
      signal.addEventListener('abort', leave);
      poll.answer
        .finally(() => {
          drop();
          signal.removeEventListener('abort', leave);
        })
        .then(resolve, reject);
    });
  }
}
