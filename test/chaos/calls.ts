/** Joins what the plan, the events, Temporal's history and the ledger each say of a call. */
import type { LedgerEntry } from './ledger.js';
import type { RunRecord } from './storm.js';

export type CallRecord = ReturnType<typeof callsOf>[number];

export function callsOf({ plan, events, dispatches }: RunRecord, ledger: LedgerEntry[]) {
  const made = events.flatMap((event) => (event.type === 'model_reply' ? event.calls : []));
  // A run that failed has not made all of its calls.
  const planned = plan.steps.flat().slice(0, made.length);
  return planned.map((call, index) => {
    const { id } = made[index];
    const own = events.filter((event) => ('pause' in event ? event.pause.callId : event.callId) === id);
    const entries = ledger.filter(({ label }) => label === call.label);
    const ownDispatches = dispatches.filter(({ callId }) => callId === id);
    return {
      ...call,
      id,
      events: own,
      dispatches: ownDispatches,
      /** The dispatch whose result Temporal recorded. A call that was denied, looked up or submitted has none. */
      recorded: ownDispatches.find(({ completedAtMs }) => completedAtMs),
      finishedAtMs: Date.parse(own.find(({ type }) => type === 'tool_finished')?.at),
      starts: entries.filter(({ type }) => type === 'began'),
      ends: entries.filter(({ type }) => type === 'ended'),
    };
  });
}

/** The attempts that began once the call already had its result. */
export function lateStartsOf({ starts, finishedAtMs, recorded }: CallRecord): LedgerEntry[] {
  return starts.filter(({ atMs }) => atMs > (recorded?.completedAtMs ?? finishedAtMs));
}
