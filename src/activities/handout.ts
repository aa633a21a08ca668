/** An activity's side of being handed out more than once. */
import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { type CallInput, type Handout, WRONG_WORKER } from '../protocol/activities.js';
import { ownHistory } from './context.js';
import type { Host } from './host.js';

/** During a rolling deploy, another worker may have what this one lacks. */
const LACKS: readonly unknown[] = ['unknown_agent', 'unknown_model', 'unknown_tool'];

/** A failure with details is a call's own, whatever type its tool gave it. */
export function isLacking(error: unknown): error is ApplicationFailure {
  return error instanceof ApplicationFailure && LACKS.includes(error.type) && !error.details?.length;
}

/** Has the workflow offer the activity to other workers, if it failed for what this one lacks. */
export function handBack(error: unknown, { isLastHandout }: Handout): unknown {
  return isLacking(error) && !isLastHandout ? ApplicationFailure.nonRetryable(error.message, WRONG_WORKER) : error;
}

/** The input with its omitted fields, which are read from the earlier activity that has them. */
export async function withOmitted<Input extends object>(host: Host, input: Input): Promise<Input> {
  const { omitted, call } = input as Partial<CallInput>;
  if (!omitted) return input;
  const history = ownHistory(host);
  for await (const event of history.backward()) {
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled?.activityType?.name !== activityInfo().activityType) continue;
    const earlier = await history.decode<Partial<CallInput>>(scheduled.input?.payloads);
    if (earlier.omitted || earlier.call?.id !== call?.id) continue;
    return { ...input, ...Object.fromEntries(Object.entries(earlier).filter(([field]) => omitted.includes(field))) };
  }
  throw new Error('The run’s history does not hold the input that this activity refers to.');
}
