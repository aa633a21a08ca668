import { ApplicationFailure, uuid4 } from '@temporalio/workflow';
import { type AgentRef, type ContextOf, type NeededBy, type OutputOf, parseOutput } from '../core/agent-ref.js';
import { MAX_INPUT_BYTES } from '../core/bounds.js';
import { aRunId, aTenant, fitWorkflowId } from '../core/ids.js';
import { EMPTY_SUMMARY, type Ending, type RunResult, toRunResult } from '../core/result.js';
import { type RunStart, type StartOptions, toStart } from '../core/start.js';
import { PawlError } from '../errors/errors.js';
import { findLoss, type Json } from '../json/values.js';
import { aText, checkOptions } from '../options/rules.js';
import { readResult } from './activities.js';
import { runChild } from './child.js';
import { throwIfCancelled } from './failures.js';
import { hasChange } from './versions.js';

export interface RunAgentOptions<Context = unknown> extends StartOptions<Context> {
  /** Whose run it is. A client reaches it through `tenant(name)`. */
  tenant?: string;
  /** Where the agent is hosted. By default, the calling workflow's own. */
  taskQueue?: string;
}

const SUBJECT = 'Cannot run the agent';

/**
 * Runs an agent as a child of the calling workflow. It resolves however the run ends, as `result()` does, but if the
 * caller is cancelled, it waits for the run to stop and throws.
 */
export async function runAgent<A extends string | AgentRef>(
  agent: A,
  options: RunAgentOptions<ContextOf<A>> & NeededBy<A>,
): Promise<RunResult<OutputOf<A>>> {
  try {
    const { start, ...place } = check(agent, options);
    const ending = await runChild(start, place);
    throwIfCancelled();
    const isBare = !('summary' in ending) && hasChange('read-stopped-result');
    const result = (isBare && (await readResult(place.workflowId, place.taskQueue).catch(orNothing))) || ending;
    const {
      text = '',
      summary = EMPTY_SUMMARY,
      output,
      unknownOutcomes,
      ...ended
    } = result as Ending & Partial<RunResult<Json>>;
    return await parseOutput(agent, toRunResult(ended as Ending, { text, summary, output, unknownOutcomes }));
  } catch (error) {
    // Any other kind of error would have Temporal try the workflow task again for ever.
    throw error instanceof PawlError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
  }
}

/** The ending is still true, so a result that cannot be read does not fail the caller. */
function orNothing(): undefined {
  throwIfCancelled();
}

function check(
  agent: string | AgentRef,
  options: RunAgentOptions,
): { start: RunStart; workflowId: string; taskQueue?: string } {
  const { tenant, taskQueue, ...rest } = { ...options };
  checkOptions(SUBJECT, { tenant, taskQueue }, { tenant: aTenant, taskQueue: aText(255) });
  if (isLossyAsBefore(rest.context)) rest.context = JSON.parse(JSON.stringify(rest.context));
  const start = toStart(agent, rest, { subject: SUBJECT, id: aRunId, maxBytes: MAX_INPUT_BYTES });
  return { start, taskQueue, workflowId: fitWorkflowId(tenant, rest.id ?? `${start.agent}-${uuid4()}`) };
}

/** A context that cannot be written at all is left for the check to refuse. */
function isLossyAsBefore(context: unknown): boolean {
  try {
    return findLoss(context) !== undefined && !hasChange('refuse-lossy-context');
  } catch {
    return false;
  }
}
