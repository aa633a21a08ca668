import { activityInfo, getClient } from '@temporalio/activity';

/** Half the heartbeat timeout, which leaves room for the clocks of worker and server to differ. */
const FRESH_MS = 5_000;

/**
 * Throws if the server has given up on this attempt. A frozen worker can wake up holding a task that another has
 * since finished, or that a person has answered for. An ordinary heartbeat is sent in the background, too late to help.
 */
export async function confirmStillWanted(): Promise<void> {
  await getClient().activity.heartbeat(activityInfo().taskToken);
}

/** The same, but it spares the request for an attempt that is too young to have timed out. */
export async function confirmIfOld(): Promise<void> {
  if (Date.now() - activityInfo().currentAttemptScheduledTimestampMs > FRESH_MS) await confirmStillWanted();
}
