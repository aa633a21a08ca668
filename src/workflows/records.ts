import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { Pause } from '../core/pause.js';
import { MEMO, type PausePreview, type RunRecord, SEARCH_ATTRIBUTES } from '../core/protocol.js';
import { preview } from '../core/text.js';

/** Writes a fact to history, where clients read it with no worker's help. */
export function publish(record: RunRecord): void {
  upsertMemo({ [MEMO.record]: record });
}

/** Publishes a pause and lists it in the memo. */
export function announce({ input, ...pause }: Pause): void {
  const { id, kind, tool } = pause;
  const entry: PausePreview = { id, kind, tool, preview: preview(JSON.stringify(input), 200), at: new Date().toJSON() };
  const record: RunRecord = { type: 'paused', pause };
  upsertMemo({ [MEMO.record]: record, [MEMO.pausePrefix + id]: entry });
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
