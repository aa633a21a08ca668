/** A turn's span outlives any process. Its ids are reserved as the turn starts, and it is sent when the turn ends. */

import type { SpanRef } from '../core/spans.js';
import type { RunStart } from '../core/start.js';
import type { EndTraceInput } from '../protocol/activities.js';
import { runAttributes } from './activity.js';
import { safely } from './fault.js';
import { reserveSpan, type SpanStart, sendReserved } from './spans.js';

type Run = Pick<RunStart, 'agent' | 'lineage'>;

/** Gives nothing if no tracer is registered. A sub-agent is traced only as a part of its parent's trace. */
export function beginTrace(run: Run): SpanRef | undefined {
  const { lineage } = run;
  return lineage && !lineage.span ? undefined : safely(() => reserveSpan(agentSpan(run), lineage?.span));
}

export function endTrace(input: EndTraceInput): void {
  const { turn, status, errorCode, steps, usage } = input;
  const span = input.trace ?? beginTrace(input);
  if (span === undefined) return;
  const start = agentSpan(input);
  // Under the conventions' names, whatever sums a trace's tokens would count each twice.
  const attributes = {
    'gen_ai.conversation.id': turn && start.attributes?.['pawl.workflow.id'],
    'pawl.turn.id': turn,
    'pawl.turn.status': status,
    'pawl.turn.steps': steps,
    'pawl.turn.input_tokens': usage.inputTokens,
    'pawl.turn.output_tokens': usage.outputTokens,
    'pawl.turn.cost_usd': usage.costUsd,
  };
  const end = { attributes, fault: errorCode === undefined ? undefined : { type: errorCode }, atMs: input.endedAtMs };
  safely(() => sendReserved(span, input.lineage?.span, { ...start, startTime: input.startedAtMs }, end));
}

function agentSpan({ agent }: Run): SpanStart {
  return {
    name: `invoke_agent ${agent}`,
    attributes: { ...runAttributes(agent), 'gen_ai.operation.name': 'invoke_agent' },
  };
}
