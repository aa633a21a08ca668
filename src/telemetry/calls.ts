/** Reports what becomes of a call: its attempts, its sub-agent and its pauses. */
import { activityInfo, log } from '@temporalio/activity';
import type { DoneMove, Move, Verdict } from '../core/calls.js';
import { spanOfCall, toolLabel } from '../core/spans.js';
import type { CallInput, CheckAnswerInput, CollectInput, Traced } from '../protocol/activities.js';
import { runAttributes } from './activity.js';
import { contentOfCall } from './content.js';
import { type Fault, faultOf, safely } from './fault.js';
import { recordDuration } from './metrics.js';
import { endSpan, type SpanEnd, type SpanStart, sendReserved, startSpan, within } from './spans.js';

interface Ending {
  /** Absent if the attempt threw, or the call must first be checked or pause. */
  done?: DoneMove;
  thrown?: Fault;
}

export async function observeAttempt(input: CallInput & Traced, attempt: () => Promise<Move>): Promise<Move> {
  const [turn, startedAtMs] = [input.trace, performance.now()];
  const span = turn ? safely(() => startSpan(callSpan(input), turn)) : undefined;
  const ending: Ending = {};
  try {
    const move = await within(span, attempt);
    if (move.kind === 'done') ending.done = move;
    return move;
  } catch (error) {
    ending.thrown = faultOf(error);
    throw error;
  } finally {
    safely(() => {
      record(input, ending, performance.now() - startedAtMs);
      if (span) endSpan(span, callEnd(input, ending));
    });
  }
}

export function reportSubAgent(input: CollectInput & Traced, done: DoneMove): void {
  safely(() => {
    const turn = input.trace;
    record(input, { done }, Date.now() - input.startedAtMs);
    const start = { ...callSpan(input), startTime: input.startedAtMs };
    if (turn) sendReserved(spanOfCall(turn, input.idempotencyKey), turn, start, callEnd(input, { done }));
  });
}

export function reportVerdict(input: CheckAnswerInput & Traced, verdict: Verdict): void {
  const { run, pause, pausedAt, trace: turn } = input;
  // A sign-in before a turn is for no call.
  const call = 'call' in input ? input.call : undefined;
  if (!verdict.accepted || pausedAt === undefined) return;
  safely(() => {
    const [{ id, kind }, { outcome }] = [pause, verdict.resolution];
    const startTime = Date.parse(pausedAt);
    // A remembered choice can be older than the pause that it answers.
    const durationMs = Math.max(Date.parse(verdict.at) - startTime, 0);
    recordDuration('pawl_pause_duration_ms', durationMs, { agent: run.agent, kind, outcome });
    log.info('Pause answered', { pauseId: id, kind, outcome, durationMs });
    const attributes = {
      ...runAttributes(run.agent),
      'gen_ai.tool.name': call?.name,
      'gen_ai.tool.call.id': call?.id || undefined,
      'pawl.outcome': outcome,
    };
    if (turn)
      endSpan(startSpan({ name: `pause ${kind}`, startTime, attributes }, turn), { atMs: startTime + durationMs });
  });
}

function record(input: CallInput, ending: Ending, durationMs: number): void {
  const outcome = outcomeOf(ending);
  const labels = { agent: input.run.agent, tool: toolLabel(input.call.name, input), outcome };
  recordDuration('pawl_tool_duration_ms', durationMs, labels);
  log.log(outcome === 'error' ? 'INFO' : 'DEBUG', 'Tool attempt ended', {
    outcome,
    durationMs: Math.round(durationMs),
  });
}

function outcomeOf({ done, thrown }: Ending): 'ok' | 'error' | 'failed' | 'deferred' {
  if (done) return done.isError ? 'error' : 'ok';
  return thrown ? 'failed' : 'deferred';
}

function callSpan({ run, call, attemptsBefore = 0 }: CallInput & { attemptsBefore?: number }): SpanStart {
  const attributes = {
    ...runAttributes(run.agent),
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': call.name,
    'gen_ai.tool.call.id': call.id,
    'gen_ai.tool.type': 'function',
    'pawl.attempt': attemptsBefore + activityInfo().attempt,
  };
  return { name: `execute_tool ${call.name}`, attributes };
}

function callEnd({ call }: CallInput, ending: Ending): SpanEnd {
  const { done, thrown } = ending;
  return {
    attributes: { 'pawl.outcome': outcomeOf(ending) },
    content: () => contentOfCall(call, done),
    fault: done?.isError ? { type: 'tool_error', message: done.content } : thrown,
  };
}
