import { ActivityFailure, ApplicationFailure, isCancellation, workflowInfo } from '@temporalio/workflow';
import type { UserMessage } from '../core/messages.js';
import type { Reply, RunningPlan } from '../core/protocol.js';
import { countReply, countResult, type Ending } from '../core/result.js';
import { type RunStart, toMessages } from '../core/start.js';
import { callModel, describeFailure, isCancelled, prepare, throwIfCancelled } from './activities.js';
import { settleCalls } from './calls.js';
import { withinContext } from './compaction.js';
import { withDeadline } from './deadline.js';
import { publish } from './records.js';
import { rollOverIfDue } from './rollover.js';
import type { RunState } from './state.js';

const ASK_FOR_ANSWER: UserMessage = {
  role: 'user',
  content: 'The step limit is reached, and no more tools can run. Give the best answer you can with what you have.',
};

export async function beginTurn(run: RunState, { input, ...request }: RunStart): Promise<RunningPlan> {
  run.window.add(toMessages(input));
  const { preamble, context, faults, ...plan } = await prepare(request);
  if (faults) publish({ type: 'unavailable', faults });
  run.window.setPreamble(preamble);
  run.progress.scope.context = context;
  run.hooks.wanted = plan.hooks;
  return plan;
}

/** Runs the agent until it answers or must stop. However it ends, every call in the window has its result. */
export async function runTurn(run: RunState, getPlan: () => Promise<RunningPlan>): Promise<Ending> {
  try {
    const plan = await getPlan();
    return await withDeadline(plan.limits.timeMs, run, () => runSteps(run, plan));
  } catch (error) {
    // Anything else is a rollover or a bug. A bug fails only the workflow task, so the run goes on once it is fixed.
    if (!(error instanceof ActivityFailure || error instanceof ApplicationFailure || isCancellation(error)))
      throw error;
    return isCancelled() ? { status: 'cancelled' } : { status: 'failed', error: describeFailure(error) };
  }
}

async function runSteps(run: RunState, plan: RunningPlan): Promise<Ending> {
  const { steps, tokens = Number.POSITIVE_INFINITY } = plan.limits;
  while (run.progress.summary.steps < steps) {
    await rollOverIfDue(run, plan);
    const { stop, message } = await step(run, plan, 'auto');
    if (stop === 'refused' || stop === 'truncated') return { status: stop };
    if (stop === 'done' && message.calls.length === 0) return { status: 'completed' };
    throwIfCancelled();
    const { inputTokens, outputTokens } = run.progress.summary.usage;
    if (inputTokens + outputTokens >= tokens) return { status: 'budget_exceeded' };
  }
  publish({ type: 'prompted', message: ASK_FOR_ANSWER });
  run.window.add([{ ...ASK_FOR_ANSWER, origin: 'limit' }]);
  await step(run, plan, 'none');
  return { status: 'step_limit' };
}

/** One model call, and then all the calls that it asks for. */
async function step(run: RunState, plan: RunningPlan, toolChoice: 'auto' | 'none'): Promise<Reply> {
  const { progress, window } = run;
  const request = { run: progress.scope, firstRunId: workflowInfo().firstExecutionRunId, step: ++progress.step };
  const reply = await withinContext(run, plan, () =>
    callModel(plan.model, { ...request, toolChoice, delta: window.delta }),
  );
  window.markSent(reply.hash);
  window.calibrate(reply.usage.inputTokens);
  progress.text = reply.message.content;
  progress.summary = countReply(progress.summary, reply.usage);

  const results = await settleCalls(run, plan, reply);
  window.add([reply.message, ...results]);
  progress.summary = results.reduce(countResult, progress.summary);
  return reply;
}
