import { activityInfo, getClient } from '@temporalio/activity';

/** Half the heartbeat timeout, which leaves room for the clocks of worker and server to differ. */
const FRESH_MS = 5_000;
const MAX_CONFIRMATIONS = 3;

/**
 * Throws if the server has given up on this attempt. A frozen worker can wake up holding a task that another has
 * since finished, or that a person has answered for. An ordinary heartbeat is sent in the background, too late to help.
 */
export async function confirmStillWanted(): Promise<void> {
  for (let asked = 0; asked < MAX_CONFIRMATIONS; asked++) {
    const askedAtMs = Date.now();
    await getClient().activity.heartbeat(activityInfo().taskToken);
    // The worker can also freeze while the answer is on its way.
    if (Date.now() - askedAtMs <= FRESH_MS) return;
  }
  throw new Error('Temporal was too slow to confirm that this attempt is still wanted.');
}

/** Confirms that the attempt is still wanted, unless it is too young to have timed out. */
export async function confirmIfOld(): Promise<void> {
  if (Date.now() - activityInfo().currentAttemptScheduledTimestampMs > FRESH_MS) await confirmStillWanted();
}
