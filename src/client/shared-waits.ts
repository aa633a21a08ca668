import type { RunResult } from '../core/result.js';

interface Wait {
  result: Promise<RunResult>;
  hasBegun: boolean;
}

/**
 * Keeps to one wait at a time for each run or turn, however many ask for its result. A run can be resumed from any
 * process, so a wait that began before a caller asked may bring an ending that no longer stands. Callers who come during
 * a wait therefore share the next one, which begins when the first ends, and is brief if the ending still stands.
 */
export class SharedWaits {
  /** The latest wait, by workflow id and then by turn. */
  private readonly waits = new Map<string, Map<string | undefined, Wait>>();

  /** Joins the next wait for this run or turn. Each caller gets its own copy of the result. */
  async join(workflowId: string, turn: string | undefined, wait: () => Promise<RunResult>): Promise<RunResult> {
    const turns = this.waits.get(workflowId) ?? new Map<string | undefined, Wait>();
    this.waits.set(workflowId, turns);
    const latest = turns.get(turn);
    if (latest && !latest.hasBegun) return structuredClone(await latest.result);

    const own: Wait = {
      hasBegun: false,
      result: Promise.allSettled([latest?.result]).then(() => {
        own.hasBegun = true;
        return wait();
      }),
    };
    turns.set(turn, own);
    try {
      return structuredClone(await own.result);
    } finally {
      if (turns.get(turn) === own) turns.delete(turn);
      if (turns.size === 0 && this.waits.get(workflowId) === turns) this.waits.delete(workflowId);
    }
  }
}
