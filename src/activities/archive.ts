import { MAX_CARRIED_WINDOW_BYTES } from '../core/bounds.js';
import { jsonBytes } from '../core/json.js';
import type { Archived, ArchiveInput } from '../core/protocol.js';
import type { Archive } from '../history/segments.js';
import { Timeline } from '../history/timeline.js';
import { NAMES } from '../storage/run-store.js';
import { ownHistory } from './context.js';
import type { Host } from './host.js';

/**
 * Readies a rollover. Retention will delete this execution, so its events, its messages and the model's window go
 * to the store. With no store, the window is handed back to be carried, if it fits in a payload.
 */
export async function archive(host: Host, { delta, firstRunId, segment, stateBytes }: ArchiveInput): Promise<Archived> {
  const history = ownHistory(host);
  const { hash, ...window } = await host.windows.extend(history, delta);
  if (!history.store.exists) {
    const capacity = Math.max(0, MAX_CARRIED_WINDOW_BYTES - stateBytes) / jsonBytes(window);
    return capacity < 1 ? { kind: 'tooLarge', hash, capacity } : { kind: 'ready', window: { hash, content: window } };
  }
  const { events, transcript, standIn } = await Timeline.read(history);
  await history.store.writeJson(NAMES.archive(firstRunId, segment), { events, transcript, standIn } satisfies Archive);
  await history.store.writeJson(NAMES.window(hash), window);
  return { kind: 'ready', window: { hash } };
}
