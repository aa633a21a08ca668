/**
 * What a reader of history must put up with. A busy server can wake a long poll with news that is older than its page
 * token. It then refuses the token, or gives back an earlier one, so that events come again.
 */
import type { temporal } from '@temporalio/proto';
import { GRPC, grpcCodeOf, isOutage } from './grpc.js';

export type PageRequest = temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryRequest;

/** Whether the same request may yet succeed. One that has a token was accepted before, with all its other fields. */
export function isWorthRepeating({ nextPageToken }: PageRequest, error: unknown): boolean {
  return isOutage(error) || (nextPageToken !== undefined && grpcCodeOf(error) === GRPC.invalidArgument);
}

/** A filter for one reading of one execution, which passes each event the first time that it comes. */
export function firstSightings(): (event: temporal.api.history.v1.IHistoryEvent) => boolean {
  let shownUpTo = 0;
  let recordedUpTo = 0;
  return (event) => {
    const id = Number(event.eventId);
    // A workflow task that is being retried is shown before it is recorded, under ids that other events may yet take.
    const mayBeUnrecorded = event.workflowTaskScheduledEventAttributes ?? event.workflowTaskStartedEventAttributes;
    if (id <= (mayBeUnrecorded ? shownUpTo : recordedUpTo)) return false;
    shownUpTo = id;
    if (!mayBeUnrecorded) recordedUpTo = id;
    return true;
  };
}
