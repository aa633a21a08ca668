import type { Run, RunInfo } from '../client/index.js';
import type { RunEvent } from '../core/events.js';
import type { Pause } from '../core/pause.js';
import type { RunResult } from '../core/result.js';
import { addUsage, NO_USAGE, type Usage } from '../core/usage.js';

/** All that is recorded of a run, a conversation or a turn. */
export interface Standing extends Omit<RunInfo, 'kind' | 'request' | 'pauses'> {
  kind: RunInfo['kind'] | 'turn';
  /** Absent for a turn, as Temporal's record has only its conversation's latest. */
  request?: string;
  usage: Usage;
  pending: Pause[];
  /** In a conversation, that of the latest turn that has ended. */
  result?: RunResult;
  events: RunEvent[];
}

export async function standingOf(run: Run): Promise<Standing> {
  const events: RunEvent[] = [];
  for await (const event of run.events({ follow: false })) if (event.type !== 'text_delta') events.push(event);
  const [{ pauses: _, ...info }, pending] = await Promise.all([run.info(), run.pending()]);
  const result = events.findLast((event) => event.type === 'finished')?.result;
  const standing = { ...info, usage: usageOf(events), pending, result, events };
  if (info.id === run.id) return standing;
  const status = result?.status ?? (pending.length > 0 ? 'waiting' : 'running');
  return { ...standing, id: run.id, kind: 'turn', status, request: undefined };
}

/** A turn that has ended is counted by its summary, which also covers events that Temporal has deleted. */
function usageOf(events: RunEvent[]): Usage {
  let [ended, underWay] = [NO_USAGE, NO_USAGE];
  for (const event of events) {
    if ('usage' in event) underWay = addUsage(underWay, event.usage);
    if (event.type !== 'finished' || event.result.summary.steps === 0) continue;
    [ended, underWay] = [addUsage(ended, event.result.summary.usage), NO_USAGE];
  }
  return addUsage(ended, underWay);
}
