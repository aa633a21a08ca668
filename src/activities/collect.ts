import { setTimeout as sleep } from 'node:timers/promises';
import { cancellationSignal, getClient } from '@temporalio/activity';
import { MAX_CARRIED_TEXT_BYTES } from '../core/bounds.js';
import { idOf } from '../core/ids.js';
import { latestUnknown } from '../core/memory.js';
import type { RunResult } from '../core/result.js';
import { NO_USAGE, usageSince } from '../core/usage.js';
import { unlessEnded } from '../history/executions.js';
import { GRPC, grpcCodeOf } from '../history/grpc.js';
import { HistorySource } from '../history/source.js';
import { Timeline } from '../history/timeline.js';
import type { Collected, CollectInput } from '../protocol/activities.js';
import { fitText } from '../text/fit.js';
import type { Outcome } from '../tools/invoke.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';

const MAY_HAVE_ACTED = 'What it did before then may have taken effect.';
const LOOK_INTERVAL_MS = 500;

/** Makes the end of a sub-agent's run into its call's result. */
export async function collect(host: Host, input: CollectInput): Promise<Collected> {
  const { workflowId, counted } = input;
  const result = input.result ?? (await stopSubAgent(host, workflowId));
  const move = await keepResult(host, input, toOutcome(result), { isAnswer: true });
  const via = { agent: input.agent ?? input.call.name, runId: idOf(workflowId) };
  const unknownWithin =
    result?.unknownOutcomes && latestUnknown(result.unknownOutcomes.map((call) => ({ via, ...call })));
  return { move: { ...move, unknownWithin }, usage: result ? usageSince(result.summary.usage, counted) : NO_USAGE };
}

/**
 * Gives a sub-agent's result. One that has none has outlived its parent's interest, after a reset or a terminate, so it
 * is cancelled and waited for. There is nothing if it never began, or has been deleted.
 */
export async function stopSubAgent({ store }: Host, workflowId: string): Promise<RunResult | undefined> {
  const [client, signal] = [getClient(), cancellationSignal()];
  const history = new HistorySource({ client, store }, { workflowId }, signal);
  try {
    for (;;) {
      const { result } = await Timeline.read(history);
      if (result) return result;
      await client.workflow.getHandle(workflowId).cancel().catch(unlessEnded);
      await sleep(LOOK_INTERVAL_MS, undefined, { signal });
    }
  } catch (error) {
    if (grpcCodeOf(error) === GRPC.notFound) return undefined;
    throw error;
  }
}

/** Reads a run's result for the user's workflow, which Temporal tells nothing of a cancelled or terminated child. */
export async function readResult({ store }: Host, execution: { workflowId: string }): Promise<RunResult | null> {
  const source = new HistorySource(
    { client: getClient(), store },
    { workflowId: execution.workflowId },
    cancellationSignal(),
  );
  const { result } = await Timeline.read(source);
  if (!result) return null;
  const { text, unknownOutcomes } = result;
  return {
    ...result,
    text: fitText(text, MAX_CARRIED_TEXT_BYTES),
    unknownOutcomes: unknownOutcomes && latestUnknown(unknownOutcomes),
  };
}

function toOutcome(result: RunResult | undefined): Outcome {
  if (!result) return { error: `The sub-agent was stopped. ${MAY_HAVE_ACTED}` };
  const { status, error, text } = result;
  const unknown = [...new Set(result.unknownOutcomes?.map(({ tool }) => tool))].join(', ');
  const warning = unknown && `[These calls of the sub-agent may have taken effect, and nobody knows: ${unknown}.]`;
  if (status === 'completed') return { result: warning ? `${warning}\n${text}` : text };
  const said = text && `Its last reply was: ${text}`;
  return {
    error: [
      `The sub-agent ended as "${status}".`,
      error?.message.replace(/[^.]$/, '$&.'),
      MAY_HAVE_ACTED,
      warning,
      said,
    ]
      .filter(Boolean)
      .join(' '),
  };
}
