/** Ties an activity to its run: what it logs carries the run's ids, and what it traces joins the turn's trace. */
import type { Attributes } from '@opentelemetry/api';
import { activityInfo, Context, log } from '@temporalio/activity';
import { LoggerWithComposedMetadata, type LogLevel, type LogMetadata } from '@temporalio/common';
import { idsOf } from '../core/spans.js';
import type { CallInput, Traced } from '../protocol/activities.js';
import { faultOf } from './fault.js';
import { within } from './spans.js';

/** The fields of an activity's input that say what it works on. */
export type Subject = Traced & Partial<Pick<CallInput, 'run' | 'call'>> & { agent?: string };

export async function observeActivity<T>({ trace, run, agent, call }: Subject, activity: () => Promise<T>): Promise<T> {
  const current = Context.current();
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

/** The attributes that all of Pawl's spans have. */
export function runAttributes(agent: string): Attributes {
  return { 'gen_ai.agent.name': agent, 'pawl.workflow.id': activityInfo().workflowExecution?.workflowId };
}

function withoutUndefined(fields: LogMetadata): LogMetadata {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
