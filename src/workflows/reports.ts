/** What only the workflow sees exactly once. The SDK drops its metrics and logs during a replay. */
import { ActivityFailure, CancellationScope, log, metricMeter } from '@temporalio/workflow';
import type { ToolMessage } from '../core/messages.js';
import { connectorOf, type Pause } from '../core/pause.js';
import type { Ending } from '../core/result.js';
import { idsOf, isSampled, toolLabel } from '../core/spans.js';
import type { EndTraceInput, Reply } from '../protocol/activities.js';
import type { Progress, RunningPlan } from '../protocol/carried.js';
import { endTrace } from './activities.js';
import { describeFailure } from './failures.js';

export function reportCalls({ scope: { agent } }: Progress, { plans }: Reply, results: ToolMessage[]): void {
  for (const [position, { policy, move }] of plans.entries()) {
    const { name = '', isError } = results[position] ?? {};
    // A call that was refused with its reply may name anything.
    const labels =
      move.kind === 'done' && move.isError
        ? { tool: '(invalid)', outcome: 'invalid' }
        : { tool: toolLabel(name, policy), outcome: isError ? 'error' : 'ok' };
    count('pawl_tool_calls', 'Tool calls that have their result', { agent, ...labels });
  }
}

export function reportPause(progress: Progress, pause: Pause): void {
  const { id: pauseId, kind, tool, callId } = pause;
  const connector = connectorOf(pause);
  count('pawl_pauses', 'Pauses that have opened', { agent: progress.scope.agent, kind });
  log.info('Paused', { ...fieldsOf(progress), pauseId, kind, ...(connector ? { connector } : { tool, callId }) });
}

/** Reads the turn at once, so the caller may end the turn while its span is being sent. It never fails the run. */
export function reportTurn(run: { progress: Progress; plan?: RunningPlan }, { status, error }: Ending): Promise<void> {
  const { progress } = run;
  const { scope, trace, turn, startedAtMs, summary } = progress;
  const outcome = { status, errorCode: error?.code, steps: summary.steps };
  const durationMs = Math.max(Date.now() - startedAtMs, 0);
  // Until a worker has prepared it, an agent's name is whatever the caller said.
  const labels = { agent: run.plan ? scope.agent : '(unprepared)', status };
  count('pawl_turns', 'Turns that have ended', labels);
  metricMeter.createHistogram('pawl_turn_duration_ms', 'int', 'ms', 'Turns, waits included').record(durationMs, labels);
  log[error ? 'warn' : 'info']('Turn ended', { ...fieldsOf(progress), ...outcome, durationMs, ...summary.usage });
  progress.trace = undefined;

  const { agent, lineage } = scope;
  // Only a worker can say whether a turn that was never prepared is to be traced.
  const isTraced = trace === undefined ? !lineage || lineage.span !== undefined : trace !== null && isSampled(trace);
  const times = { startedAtMs, endedAtMs: startedAtMs + durationMs };
  const input = { trace: trace ?? undefined, agent, lineage, turn, ...times, ...outcome, usage: summary.usage };
  return isTraced ? sendSpan(input) : Promise.resolve();
}

async function sendSpan(input: EndTraceInput): Promise<void> {
  try {
    await CancellationScope.nonCancellable(() => endTrace(input));
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    log.warn('Could not end the trace', { errorType: describeFailure(error).code });
  }
}

function count(name: string, description: string, labels: Record<string, string>): void {
  metricMeter.createCounter(name, undefined, description).add(1, labels);
}

function fieldsOf({ scope: { agent }, turn, trace }: Progress): Record<string, unknown> {
  return { agent, turn, traceId: trace ? idsOf(trace).traceId : undefined };
}
