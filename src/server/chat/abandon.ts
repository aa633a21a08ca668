import type { Pause, Run } from '../../client/index.js';
import { messageOf } from '../../core/errors.js';

/**
 * OpenAI's protocol lets a caller walk away from `tool_calls`, and the run would wait for ever. The timer lives in
 * this process, so after a restart such a run stays in the inbox until someone cancels it.
 */
export function cancelIfAbandoned(run: Run, calls: Pause[], afterMs: number): void {
  const ids = calls.map(({ id }) => id);
  async function look(): Promise<void> {
    if ((await run.pending()).some(({ id }) => ids.includes(id))) await run.cancel();
  }
  const warn = (error: unknown): void =>
    console.error(`Pawl could not see whether run "${run.id}" was abandoned: ${messageOf(error)}`);
  setTimeout(() => look().catch(warn), afterMs).unref();
}
