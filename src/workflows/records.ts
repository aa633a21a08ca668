import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { Progress } from '../core/carried.js';
import { jsonBytes } from '../core/json.js';
import { MEMO, memoOf, type PauseMemo, type RunRecord } from '../core/memo.js';
import type { Pause } from '../core/pause.js';
import type { Ending } from '../core/result.js';
import { SEARCH_ATTRIBUTES } from '../core/search-attributes.js';
import { preview } from '../core/text.js';
import { label } from './activities.js';

const MAX_LISTED_PAUSE_BYTES = 1_500;

/** Writes a fact to history, where clients read it with no worker's help. */
export function publish(record: RunRecord, listed?: Record<string, unknown>): void {
  upsertMemo({ [MEMO.record]: record, ...listed });
}

/** Pawl's client sets the memo and search attributes that lists go by. A Schedule, a parent or Temporal's CLI does not. */
export async function introduce({ scope, request, turn }: Progress): Promise<void> {
  if (workflowInfo().memo?.[MEMO.agent] !== undefined) return;
  upsertMemo(memoOf({ ...scope, request, turn }));
  const labels = await label({ agent: scope.agent, user: scope.user });
  if (labels.length > 0) upsertSearchAttributes(labels as Parameters<typeof upsertSearchAttributes>[0]);
}

export function announceTurn(key: string, { turn, request }: Progress): void {
  publish({ type: 'took', key }, { [MEMO.turn]: turn, [MEMO.request]: request });
}

export function announceEnding(ending: Ending, { turn, summary }: Progress): void {
  publish({ type: 'finished', ending, summary }, turn === undefined ? {} : { [MEMO.turn]: '' });
}

/** Publishes a pause. Listing it in the memo puts it in the inbox. */
export function announce(whole: Pause, { isListed }: { isListed: boolean }): void {
  const { input, ...pause } = whole;
  const { id, kind, tool } = pause;
  const entry: PauseMemo = { id, kind, tool, preview: preview(JSON.stringify(input), 200), at: new Date().toJSON() };
  if (jsonBytes(whole) <= MAX_LISTED_PAUSE_BYTES) entry.whole = whole;
  publish({ type: 'paused', pause }, isListed ? { [MEMO.pausePrefix + id]: entry } : {});
}

export function withdraw(pause: Pause): void {
  upsertMemo({ [MEMO.pausePrefix + pause.id]: null });
}

/** Setting an attribute that the namespace lacks would stall the run. The client sets this one first if it exists. */
export function markWaiting(isWaiting: boolean): void {
  const current = workflowInfo().typedSearchAttributes.get(SEARCH_ATTRIBUTES.waiting);
  if (current === undefined || current === isWaiting) return;
  upsertSearchAttributes([{ key: SEARCH_ATTRIBUTES.waiting, value: isWaiting }]);
}
