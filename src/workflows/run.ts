import { ApplicationFailure, CancellationScope, CancelledFailure, workflowInfo } from '@temporalio/workflow';
import { MAX_CARRIED_TEXT_BYTES } from '../core/bounds.js';
import { latestUnknown } from '../core/memory.js';
import { addSummaries, type Ending, toRunResult, type WorkflowResult } from '../core/result.js';
import { findStartFault, type RunStart } from '../core/start.js';
import { jsonBytes } from '../json/values.js';
import { carriedIn, fromArguments, resumptionIn, type StartExtras, type WorkflowInput } from '../protocol/carried.js';
import { fitText } from '../text/fit.js';
import { converse } from './conversation.js';
import { restoreWindow } from './resume.js';
import { RunState } from './state.js';
import { takeTurn } from './turn.js';
import { hasChange } from './versions.js';

/** Temporal sets it on a workflow that a Schedule starts. */
const SCHEDULED_BY = { name: 'TemporalScheduledById', type: 'KEYWORD' } as const;

const MAX_RESULT_BYTES = 1_500_000;

/** The one workflow behind every agent. It runs no code of the user's: all of that is in activities. */
export async function pawlAgent(first: WorkflowInput, extras?: StartExtras): Promise<WorkflowResult> {
  const input = fromArguments(first, extras, () => hasChange('take-nulls'));
  const start = carriedIn(input) ? undefined : (input as RunStart);
  const fault = carriedIn(input) ? undefined : findStartFault(input as RunStart);
  if (fault !== undefined) throw ApplicationFailure.nonRetryable(`Cannot start the run: ${fault}.`, 'invalid_argument');

  const run = new RunState(input);
  const resume = resumptionIn(input);
  if (resume) await restoreWindow(run, resume);
  const take = run.mailbox.backlog.isConversation ? converse : takeTurn;
  const ending = await take(run, { start, resume });
  if (run.progress.scope.lineage && !run.hooks.isIdle) await run.relay.release();
  await CancellationScope.nonCancellable(() => run.hooks.allDone());
  return close(ending, run);
}

/** Ends the workflow so that Temporal shows it as Cancelled, Failed or Completed. */
function close(ending: Ending, { progress, output, memory }: RunState): WorkflowResult {
  const { text, scope } = progress;
  const summary = addSummaries(progress.earlier, progress.summary);
  const unknownOutcomes = memory.unknownOutcomes(undefined);
  const short = {
    text: fitText(text, MAX_CARRIED_TEXT_BYTES),
    summary,
    ...(unknownOutcomes.length > 0 && { unknownOutcomes: latestUnknown(unknownOutcomes) }),
  };
  if (ending.status === 'cancelled') throw new CancelledFailure('The run was cancelled.');
  // A parent workflow has only the failure to read, so the rest of the result goes in its details.
  if (ending.status === 'failed') throw ApplicationFailure.nonRetryable(ending.error.message, ending.error.code, short);
  // The answers of many sub-agents must fit in their parent's history. A Schedule hands a result on to its next run,
  // which would stall on one that went to the store and has since been collected.
  const mustBeShort = scope.lineage || workflowInfo().typedSearchAttributes.get(SCHEDULED_BY);
  if (mustBeShort && jsonBytes([text, output, unknownOutcomes]) > MAX_CARRIED_TEXT_BYTES)
    return { ...toRunResult(ending, { text: short.text, summary }), isAbridged: true };
  const result = toRunResult(ending, { text, output, summary, unknownOutcomes });
  if (unknownOutcomes.length === 0 || jsonBytes(result) <= MAX_RESULT_BYTES) return result;
  // The calls' arguments can add up to more than a payload, so the latest of them are named without.
  const named = latestUnknown(unknownOutcomes.map((call) => ({ ...call, input: {} })));
  return { ...result, unknownOutcomes: named, isAbridged: true };
}
