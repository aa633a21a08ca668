import { ApplicationFailure, CancellationScope, CancelledFailure, workflowInfo } from '@temporalio/workflow';
import { MAX_CARRIED_TEXT_BYTES } from '../core/bounds.js';
import { carriedIn, type WorkflowInput } from '../core/carried.js';
import { jsonBytes } from '../core/json.js';
import { type Ending, toRunResult, type WorkflowResult } from '../core/result.js';
import { findStartFault, type RunStart } from '../core/start.js';
import { fitText } from '../core/text.js';
import { converse } from './conversation.js';
import { RunState } from './state.js';
import { takeTurn } from './turn.js';

/** Temporal sets it on a workflow that a Schedule starts. */
const SCHEDULED_BY = { name: 'TemporalScheduledById', type: 'KEYWORD' } as const;

/** The one workflow behind every agent. It runs no code of the user's: all of that is in activities. */
export async function pawlAgent(input: WorkflowInput): Promise<WorkflowResult> {
  const start = carriedIn(input) ? undefined : (input as RunStart);
  const fault = carriedIn(input) ? undefined : findStartFault(input as RunStart);
  if (fault !== undefined) throw ApplicationFailure.nonRetryable(`Cannot start the run: ${fault}.`, 'invalid_argument');

  const run = new RunState(input);
  const ending = await (run.mailbox.backlog.isConversation ? converse(run, start) : takeTurn(run, start));
  if (run.progress.scope.lineage && !run.hooks.isIdle) await run.relay.release();
  await CancellationScope.nonCancellable(() => run.hooks.allDone());
  return close(ending, run);
}

/** Ends the workflow so that Temporal shows it as Cancelled, Failed or Completed. */
function close(ending: Ending, { progress: { text, summary, scope }, output }: RunState): WorkflowResult {
  const short = { text: fitText(text, MAX_CARRIED_TEXT_BYTES), summary };
  if (ending.status === 'cancelled') throw new CancelledFailure('The run was cancelled.');
  // A parent workflow has only the failure to read, so the rest of the result goes in its details.
  if (ending.status === 'failed') throw ApplicationFailure.nonRetryable(ending.error.message, ending.error.code, short);
  // The answers of many sub-agents must fit in their parent's history. A Schedule hands a result on to its next run,
  // which would stall on one that went to the store and has since been collected.
  const mustBeShort = scope.lineage || workflowInfo().typedSearchAttributes.get(SCHEDULED_BY);
  if (mustBeShort && jsonBytes([text, output]) > MAX_CARRIED_TEXT_BYTES)
    return { ...toRunResult(ending, short), isAbridged: true };
  return toRunResult(ending, { text, output, summary });
}
