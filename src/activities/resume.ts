/** What a run that is resumed needs from the execution before. */
import { cancellationSignal, getClient } from '@temporalio/activity';
import { MAX_CARRIED_WINDOW_BYTES } from '../core/bounds.js';
import { isResumable } from '../core/result.js';
import { closeFinished, latestExecution } from '../history/executions.js';
import { toArchive } from '../history/segments.js';
import { HistorySource } from '../history/source.js';
import { stateAt } from '../history/state.js';
import { Timeline } from '../history/timeline.js';
import { jsonBytes } from '../json/values.js';
import type { Restored, RestoreInput } from '../protocol/activities.js';
import type { Reopening } from '../protocol/carried.js';
import { NAMES } from '../storage/run-store.js';
import { stopSubAgent } from './collect.js';
import { ownHistory } from './context.js';
import type { Host } from './host.js';

/** Gives the window that the last execution ended with, and archives that execution as a rollover would have. */
export async function restore(host: Host, { previousRunId, from }: RestoreInput): Promise<Restored> {
  const previous = ownHistory(host).of(previousRunId);
  const { carried, timeline, readWindow } = await stateAt(previous);
  const { window, gauge } = await readWindow();
  const preamble = from === 0 ? window.preamble : undefined;
  const isArchived = previous.store.exists;
  if (isArchived) await archiveAll(previous, timeline, carried.progress.firstRunId ?? '');
  // With a store, a payload of any size goes there.
  let room = isArchived ? Number.POSITIVE_INFINITY : MAX_CARRIED_WINDOW_BYTES - jsonBytes(preamble ?? null);
  const rest = window.messages.slice(from);
  const end = rest.findIndex((message) => {
    room -= isArchived ? 0 : jsonBytes(message);
    return room < 0;
  });
  const messages = end < 0 ? rest : rest.slice(0, Math.max(end, 1));
  return { preamble, messages, gauge, isWhole: messages.length === rest.length, isArchived };
}

/** An execution that was itself resumed may have been stopped before it had archived the one before it. */
async function archiveAll(source: HistorySource, timeline: Timeline, firstRunId: string): Promise<void> {
  await source.store.writeJson(NAMES.archive(firstRunId, timeline.segment), toArchive(timeline));
  const { resumption } = timeline.continuation ?? {};
  if (!resumption || timeline.isRestored) return;
  const earlier = source.of(resumption.previousRunId);
  await archiveAll(earlier, await Timeline.read(earlier), firstRunId);
}

/** What resumes a sub-agent, once it has stopped. There is nothing if it has ended for good, or never began. */
export async function reopen(host: Host, { workflowId }: { workflowId: string }): Promise<Reopening | null> {
  const result = await stopSubAgent(host, workflowId);
  if (!result || !isResumable(result.status)) return null;
  const client = getClient();
  const { runId } = await latestExecution(client, workflowId);
  await closeFinished(client, workflowId, runId);
  const history = new HistorySource({ client, store: host.store }, { workflowId, runId }, cancellationSignal());
  return { carried: (await stateAt(history)).carried, resumption: { previousRunId: runId } };
}
