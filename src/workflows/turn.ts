import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  setCurrentDetails,
  workflowInfo,
} from '@temporalio/workflow';
import type { RunningPlan } from '../core/carried.js';
import { isUsedUp, leftOf } from '../core/limits.js';
import type { Reply } from '../core/protocol.js';
import { countReply, countResult, type Ending } from '../core/result.js';
import { type RunStart, toMessages } from '../core/start.js';
import { callModel, traceActivities } from './activities.js';
import { settleCalls } from './calls.js';
import { withinContext } from './compaction.js';
import { withDeadline } from './deadline.js';
import { describeEnding } from './details.js';
import { describeFailure, isCancelled, throwIfCancelled } from './failures.js';
import { planTurn } from './preparation.js';
import { askForAnswer, askForRepair } from './prompts.js';
import { announceEnding, introduce, publish } from './records.js';
import { reportCalls, reportTurn } from './reports.js';
import { isDue, rollOver } from './rollover.js';
import type { RunState } from './state.js';

/** The failures that the request itself can cause. Left in a conversation, it would fail every later turn. */
const REFUSALS = ['model_rejected', 'context_overflow'];

/** Takes a turn and publishes its result. With no `start`, it goes on with the turn that a rollover carried. */
export async function takeTurn(run: RunState, start: RunStart | undefined): Promise<Ending> {
  const { progress, window } = run;
  traceActivities(progress);
  const ending = await runTurn(run, start);
  // Steering that came too late for the model stays in the transcript.
  window.add(run.mailbox.takeSteering());
  if (REFUSALS.includes(ending.error?.code ?? '')) window.retract();
  announceEnding(ending, progress);
  setCurrentDetails(describeEnding(ending));
  run.hooks.send('finished', { turn: progress.turn });
  const reported = reportTurn(run, ending);
  run.endTurn();
  await reported;
  return ending;
}

/** Runs the agent until it answers or must stop. However it ends, every call in the window has its result. */
async function runTurn(run: RunState, start: RunStart | undefined): Promise<Ending> {
  try {
    const plan = start ? await beginTurn(run, start) : run.plan;
    if (!plan) throw new Error('A turn was carried without its plan.');
    return await withDeadline(plan.limits.timeMs, run, () => runSteps(run, plan));
  } catch (error) {
    // Anything else is a rollover or a bug. A bug fails only the workflow task, so the run goes on once it is fixed.
    if (!(error instanceof ActivityFailure || error instanceof ApplicationFailure || isCancellation(error)))
      throw error;
    return isCancelled() ? { status: 'cancelled' } : { status: 'failed', error: describeFailure(error) };
  }
}

async function beginTurn(run: RunState, { input, turn: _, ...request }: RunStart): Promise<RunningPlan> {
  const { window, progress } = run;
  window.add(toMessages(input));
  await introduce(progress);
  const prepared = await planTurn(run, { ...request, preambleHash: window.gauge.preamble.hash });
  const { preamble, preambleHash, context, faults, trace = null, ...plan } = prepared;
  progress.trace = trace;
  if (faults) publish({ type: 'unavailable', faults });
  window.setPreamble(preamble, preambleHash);
  progress.scope = { ...progress.scope, context, execute: request.execute };
  run.plan = plan;
  return plan;
}

async function runSteps(run: RunState, plan: RunningPlan): Promise<Ending> {
  while (run.progress.summary.steps < plan.limits.steps) {
    if (isDue(run)) await rollOver(run);
    const { stop, message, outputFault } = await step(run, plan, 'auto');
    if (stop === 'refused' || stop === 'truncated') return { status: stop };
    const isAnswer = stop === 'done' && message.calls.length === 0 && !run.mailbox.hasSteering;
    if (isAnswer && !outputFault) return { status: 'completed' };
    throwIfCancelled();
    if (isUsedUp(leftOf(plan.limits, run.progress.summary.usage))) return { status: 'budget_exceeded' };
    if (isAnswer && outputFault) askForRepair(run, outputFault);
  }
  askForAnswer(run);
  await step(run, plan, 'none');
  return { status: 'step_limit' };
}

/** One model call, and then all the calls that it asks for. */
async function step(run: RunState, plan: RunningPlan, toolChoice: 'auto' | 'none'): Promise<Reply> {
  const { progress, window } = run;
  const { model, stream, wantsOutput } = plan;
  window.add(run.mailbox.takeSteering());
  const request = { run: progress.scope, firstRunId: workflowInfo().firstExecutionRunId, step: ++progress.step };
  const reply = await withinContext(run, plan, () =>
    callModel(model, { ...request, toolChoice, stream, wantsOutput, delta: window.delta }),
  );
  window.markSent(reply.hash);
  window.calibrate(reply.usage.inputTokens);
  progress.text = reply.message.content;
  run.output = reply.output;
  progress.summary = countReply(progress.summary, reply.usage);

  const results = await settleCalls(run, plan, reply);
  window.addStep([reply.message, ...results]);
  progress.summary = results.reduce(countResult, progress.summary);
  reportCalls(progress, reply, results);
  return reply;
}
