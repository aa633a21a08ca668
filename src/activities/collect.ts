import { cancellationSignal, getClient } from '@temporalio/activity';
import type { Collected, CollectInput } from '../core/protocol.js';
import type { RunResult } from '../core/result.js';
import { NO_USAGE } from '../core/usage.js';
import { GRPC, grpcCodeOf } from '../history/grpc.js';
import { HistorySource } from '../history/source.js';
import { Timeline } from '../history/timeline.js';
import type { Outcome } from '../tools/invoke.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';

const MAY_HAVE_ACTED = 'What it did before then may have taken effect.';

/** Makes the end of a sub-agent's run into its call's result. */
export async function collect(host: Host, input: CollectInput): Promise<Collected> {
  const result = input.result ?? (await readResult(host, input.workflowId));
  return { move: await keepResult(host, input, toOutcome(result)), usage: result?.summary.usage ?? NO_USAGE };
}

/** There is none if the run was cancelled before it began, or has been deleted. */
async function readResult({ store }: Host, workflowId: string): Promise<RunResult | undefined> {
  try {
    const history = new HistorySource({ client: getClient(), store }, { workflowId }, cancellationSignal());
    return (await Timeline.read(history)).result;
  } catch (error) {
    if (grpcCodeOf(error) === GRPC.notFound) return undefined;
    throw error;
  }
}

function toOutcome(result: RunResult | undefined): Outcome {
  if (!result) return { error: `The sub-agent was stopped. ${MAY_HAVE_ACTED}` };
  const { status, error, text } = result;
  if (status === 'completed') return { result: text };
  const said = text && `Its last reply was: ${text}`;
  return {
    error: [`The sub-agent ended as "${status}".`, error?.message.replace(/[^.]$/, '$&.'), MAY_HAVE_ACTED, said]
      .filter(Boolean)
      .join(' '),
  };
}
