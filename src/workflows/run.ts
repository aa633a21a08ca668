import { ApplicationFailure, CancellationScope, CancelledFailure, setCurrentDetails } from '@temporalio/workflow';
import type { Ending, RunResult } from '../core/result.js';
import { findStartFault, type RunStart, toMessages } from '../core/start.js';
import { describeEnding } from './details.js';
import { publish } from './records.js';
import { RunState } from './state.js';
import { runTurn } from './turn.js';

/** The one workflow behind every agent. It runs no code of the user's: all of that is in activities. */
export async function pawlAgent(start: RunStart): Promise<RunResult> {
  const fault = findStartFault(start);
  if (fault !== undefined) throw ApplicationFailure.nonRetryable(`Cannot start the run: ${fault}.`, 'invalid_argument');

  const run = new RunState(start);
  run.window.add(...toMessages(start.input));
  const ending = await runTurn(run);

  publish({ type: 'finished', ending, summary: run.summary });
  setCurrentDetails(describeEnding(ending));
  run.hooks.send('finished');
  await CancellationScope.nonCancellable(() => run.hooks.allDone());
  return close(ending, run);
}

/** Ends the workflow so that Temporal shows it as Cancelled, Failed or Completed. */
function close(ending: Ending, { text, summary }: RunState): RunResult {
  if (ending.status === 'cancelled') throw new CancelledFailure('The run was cancelled.');
  if (ending.status === 'failed') throw ApplicationFailure.nonRetryable(ending.error.message, ending.error.code);
  return { ...ending, text, summary };
}
