import { ActivityFailure, isCancellation, workflowInfo } from '@temporalio/workflow';
import type { UserMessage } from '../core/messages.js';
import type { Reply, TurnPlan } from '../core/protocol.js';
import { countReply, countResult, type Ending } from '../core/result.js';
import { callModel, describeFailure, isCancelled, prepare, throwIfCancelled } from './activities.js';
import { settleCalls } from './calls.js';
import { withDeadline } from './deadline.js';
import { publish } from './records.js';
import type { RunState } from './state.js';

const ASK_FOR_ANSWER: UserMessage = {
  role: 'user',
  content: 'The step limit is reached, and no more tools can run. Give the best answer you can with what you have.',
};

/** Runs the agent until it answers or must stop. However it ends, every call in the window has its result. */
export async function runTurn(run: RunState): Promise<Ending> {
  try {
    const { input: _, ...request } = run.start;
    const plan = await prepare(request);
    run.scope.context = plan.context;
    run.hooks.wanted = plan.hooks;
    run.window.setPreamble(plan.preamble);
    return await withDeadline(plan.limits.timeMs, run, () => runSteps(run, plan));
  } catch (error) {
    // Anything else is a bug. It fails only the workflow task, so the run goes on once the bug is fixed.
    if (!(error instanceof ActivityFailure || isCancellation(error))) throw error;
    return isCancelled() ? { status: 'cancelled' } : { status: 'failed', error: describeFailure(error) };
  }
}

async function runSteps(run: RunState, plan: TurnPlan): Promise<Ending> {
  const { steps, tokens = Number.POSITIVE_INFINITY } = plan.limits;
  while (run.summary.steps < steps) {
    const { stop, message } = await step(run, plan, 'auto');
    if (stop === 'refused' || stop === 'truncated') return { status: stop };
    if (stop === 'done' && message.calls.length === 0) return { status: 'completed' };
    throwIfCancelled();
    const { inputTokens, outputTokens } = run.summary.usage;
    if (inputTokens + outputTokens >= tokens) return { status: 'budget_exceeded' };
  }
  publish({ type: 'prompted', message: ASK_FOR_ANSWER });
  run.window.add(ASK_FOR_ANSWER);
  await step(run, plan, 'none');
  return { status: 'step_limit' };
}

/** One model call, and then all the calls that it asks for. */
async function step(run: RunState, plan: TurnPlan, toolChoice: 'auto' | 'none'): Promise<Reply> {
  const reply = await callModel(plan.model, {
    agent: run.scope.agent,
    firstRunId: workflowInfo().firstExecutionRunId,
    step: ++run.step,
    toolChoice,
    delta: run.window.delta,
  });
  run.window.markSent(reply.hash);
  run.text = reply.message.content;
  run.summary = countReply(run.summary, reply.usage);

  const results = await settleCalls(run, reply, plan.toolConcurrency);
  run.window.add(reply.message, ...results);
  run.summary = results.reduce(countResult, run.summary);
  return reply;
}
