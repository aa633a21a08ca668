/** Ties an activity to its run: what it logs carries the run's ids, and what it traces joins the turn's trace. */
import type { Attributes } from '@opentelemetry/api';
import { activityInfo, Context, log } from '@temporalio/activity';
import { LoggerWithComposedMetadata, type LogLevel, type LogMetadata } from '@temporalio/common';
import { idsOf, type SpanRef } from '../core/spans.js';
import type { CallInput, Traced } from '../protocol/activities.js';
import { faultOf } from './fault.js';
import { within } from './spans.js';

/** The fields of an activity's input that say what it works on. */
export type Subject = Traced & Partial<Pick<CallInput, 'run' | 'call'>> & { agent?: string };

/** OpenTelemetry's own context would do only for those who have registered a context manager. */
const turnSpans = new WeakMap<Context, SpanRef>();

export async function observeActivity<T>({ trace, run, agent, call }: Subject, activity: () => Promise<T>): Promise<T> {
  const current = Context.current();
  if (trace !== undefined) turnSpans.set(current, trace);
  const ids = {
    agent: run?.agent ?? agent,
    callId: call?.id,
    tool: call?.name,
    traceId: trace && idsOf(trace).traceId,
  };
  current.log = LoggerWithComposedMetadata.compose(current.log, withoutUndefined(ids));
  try {
    return await within(trace, activity);
  } catch (error) {
    const { type } = faultOf(error);
    const level: LogLevel = type === 'cancelled' ? 'DEBUG' : 'WARN';
    log.log(level, 'Attempt failed', { errorType: type });
    throw error;
  }
}

/** The span of the turn that the current activity works for, if that is traced. */
export function turnSpan(): SpanRef | undefined {
  return turnSpans.get(Context.current());
}

/** The attributes that all of Pawl's spans have. */
export function runAttributes(agent: string): Attributes {
  return { 'gen_ai.agent.name': agent, 'pawl.workflow.id': activityInfo().workflowExecution?.workflowId };
}

function withoutUndefined(fields: LogMetadata): LogMetadata {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
