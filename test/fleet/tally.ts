/** How hard the restart bit. One that met no work would pass every check. */
import { lateStartsOf } from '../chaos/calls.js';
import { ADDED, REMOVED } from './plan.js';
import type { Aftermath } from './rollout.js';

export type Tally = ReturnType<typeof tally>;

export function tally({ records, ledger, hosts, oauth, storedBytes, restartMs }: Aftermath) {
  const count = <T>(items: T[], test: (item: T) => unknown) => items.filter(test).length;
  const sum = (field: string) => records.reduce((total, record) => total + record[field], 0);
  const calls = records.flatMap((record) => record.calls);
  const [removed, added] = [REMOVED, ADDED].map((name) => calls.filter(({ tool }) => tool === name));
  const events = records.flatMap((record) => record.events);
  const hostsOf = (record) => record.calls.flatMap(({ starts }) => starts.map(({ pid }) => hosts.withPid(pid)));
  const stopped = hosts.all.filter(({ build }) => build === 'old');
  return {
    runs: records.length,
    completed: count(records, ({ live }) => live.at(-1).result.status === 'completed'),
    onSeveralWorkers: count(records, (record) => new Set(hostsOf(record)).size > 1),
    onBothBuilds: count(records, (record) => new Set(hostsOf(record).map(({ build }) => build)).size > 1),
    rollovers: sum('rollovers'),
    calls: calls.length,
    approvals: count(events, ({ outcome }) => outcome === 'approved'),
    signIns: count(events, ({ outcome }) => outcome === 'signed_in'),
    heldPauses: records.flatMap(({ heldPauses }) => heldPauses).length,
    refreshes: oauth.count('refresh_token'),
    removed: removed.length,
    removedErrors: count(removed, ({ result }) => result.isError),
    added: added.length,
    addedErrors: count(added, ({ result }) => result.isError),
    drained: count(calls, ({ ends }) => ends.some(({ pid, atMs }) => atMs > hosts.withPid(pid).signalledAtMs)),
    interrupted: count(calls, ({ starts, ends }) => starts.length > ends.length),
    beganLate: count(calls, (call) => lateStartsOf(call).length > 0),
    busyWorkers: new Set(ledger.map(({ pid }) => pid)).size,
    restarts: hosts.all.length - stopped.length,
    restartSeconds: Math.round(restartMs / 1000),
    slowestStopSeconds: Math.round(Math.max(...stopped.map(({ stoppedInMs }) => stoppedInMs)) / 1000),
    resumedStreams: sum('resumedStreams'),
    repeatedRequests: sum('repeatedRequests'),
    storedMb: Math.round(storedBytes / 1e6),
  };
}

export function describeTally(t: Tally): string {
  return [
    `Runs: ${t.completed} of ${t.runs} completed, with ${t.calls} calls and ${t.rollovers} rollovers`,
    `Runs with calls on several workers: ${t.onSeveralWorkers} (${t.onBothBuilds} on both builds)`,
    `Restarts: ${t.restarts} in ${t.restartSeconds} s. The slowest process stopped in ${t.slowestStopSeconds} s`,
    `Pauses: ${t.approvals} approvals, ${t.signIns} sign-ins (${t.heldPauses} of both waited through every restart)`,
    `PostgreSQL: ${t.storedMb} MB stored, ${t.refreshes} tokens refreshed`,
    `HTTP: ${t.resumedStreams} streams resumed on the other server, ${t.repeatedRequests} requests sent again`,
    `Calls to the removed tool: ${t.removed} (${t.removedErrors} errors). To the added tool: ${t.added} (${t.addedErrors} errors)`,
    `Calls on a stopping worker: ${t.drained} finished, ${t.interrupted} interrupted`,
    `Calls begun after their result was recorded: ${t.beganLate}`,
  ].join('\n');
}
