/** How hard the chaos bit. A storm that hits nothing would pass every check. */
import { callsOf, lateStartsOf } from './calls.js';
import { isAtMostOnce } from './plan.js';
import type { Aftermath } from './storm.js';

export type Tally = ReturnType<typeof tally>;

export function tally({ records, ledger, inflicted, providerFaults }: Aftermath) {
  const count = <T>(items: T[], test: (item: T) => unknown) => items.filter(test).length;
  const faults = (...kinds: string[]) => count(inflicted, (kind) => kinds.includes(kind));
  const thrown = (pattern: RegExp) => count(providerFaults, ({ kind }) => pattern.test(kind));
  const calls = records.flatMap((record) => callsOf(record, ledger));
  const unknown = calls.filter(({ tool, recorded }) => isAtMostOnce(tool) && !recorded);
  return {
    completed: count(records, ({ result }) => result.status === 'completed'),
    steps: records.reduce((sum, { result }) => sum + result.summary.steps, 0),
    calls: calls.length,
    atMostOnce: count(calls, ({ tool }) => isAtMostOnce(tool)),
    approved: count(calls, ({ tool, isDenied }) => tool === 'pay' && !isDenied),
    denied: count(calls, ({ isDenied }) => isDenied),
    stored: count(calls, ({ tool }) => tool === 'dump'),
    rollovers: records.reduce((sum, { rollovers }) => sum + rollovers, 0),
    kills: faults('kill'),
    freezes: faults('shortFreeze', 'longFreeze'),
    longFreezes: faults('longFreeze'),
    serverRestarts: faults('serverStop', 'serverKill'),
    serverKills: faults('serverKill'),
    rateLimits: thrown(/429/),
    serverErrors: thrown(/500/),
    brokenStreams: thrown(/stream/),
    faultyFormats: new Set(providerFaults.map(({ format }) => format)).size,
    retried: count(calls, ({ recorded }) => recorded?.attempt > 1),
    begunAgain: count(calls, ({ starts }) => starts.length > 1),
    submitted: count(unknown, ({ tool }) => tool === 'wire'),
    lookedUp: count(unknown, ({ tool }) => tool === 'post'),
    neverBegan: count(unknown, ({ starts }) => starts.length === 0),
    atMostOnceTwice: count(calls, ({ tool, starts }) => isAtMostOnce(tool) && starts.length > 1),
    beganLate: count(calls, (call) => lateStartsOf(call).length > 0),
    // Nothing can stop a tool that was frozen half way from going on when it wakes, so this is no breach.
    endedLate: count(calls, (call) =>
      call.ends.some(
        (end) => end.atMs > call.finishedAtMs && !lateStartsOf(call).some(({ attempt }) => attempt === end.attempt),
      ),
    ),
  };
}

export function describeTally(t: Tally): string {
  return [
    `Runs: ${t.completed} completed, with ${t.steps} steps and ${t.rollovers} rollovers`,
    `Calls: ${t.calls} (${t.atMostOnce} atMostOnce, ${t.approved} approved, ${t.denied} denied, ${t.stored} stored)`,
    `Workers: ${t.kills} kills, ${t.freezes} freezes (${t.longFreezes} past the heartbeat timeout)`,
    `Server: ${t.serverRestarts} restarts (${t.serverKills} after SIGKILL)`,
    `Provider: ${t.rateLimits} 429s, ${t.serverErrors} 500s, ${t.brokenStreams} broken streams`,
    `Retried calls: ${t.retried} (${t.begunAgain} began more than once)`,
    `Unknown outcomes: ${t.submitted} submitted, ${t.lookedUp} looked up (${t.neverBegan} of both had not begun)`,
    `Calls that a woken worker went on with after their result was recorded: ${t.endedLate}`,
    `Calls begun after their result was recorded: ${t.beganLate}. atMostOnce calls begun twice: ${t.atMostOnceTwice}`,
  ].join('\n');
}
