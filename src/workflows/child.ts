import {
  ApplicationFailure,
  ChildWorkflowFailure,
  type ChildWorkflowOptions,
  executeChild,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import type { Ending, RunResult } from '../core/result.js';
import { type RunStart, requestOf, titleOf } from '../core/start.js';
import { WORKFLOW_TYPE } from '../protocol/activities.js';
import { memoAfter, type Reopening } from '../protocol/carried.js';
import { memoOf } from '../protocol/memo.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';

/** Runs an agent as a child workflow. Of a run that was cancelled or stopped from outside, only the ending is known. */
export async function runChild(
  input: RunStart | Reopening,
  place: { workflowId: string; taskQueue?: string },
): Promise<RunResult | Ending> {
  try {
    return await executeChild(WORKFLOW_TYPE, {
      ...place,
      ...optionsFor(input),
      args: [input],
      typedSearchAttributes: attributesFor('carried' in input ? input.carried.progress.scope : input),
      // Termination would leave its running calls with no word of it.
      parentClosePolicy: 'REQUEST_CANCEL',
    });
  } catch (error) {
    if (isCancellation(error)) return { status: 'cancelled' };
    if (!(error instanceof ChildWorkflowFailure)) throw error;
    const { cause } = error;
    if (!(cause instanceof ApplicationFailure))
      return { status: 'failed', error: { code: 'terminated', message: 'The run was terminated.' } };
    const failed = { status: 'failed', error: { code: cause.type ?? 'error', message: cause.message } } as const;
    return { ...(cause.details?.[0] as Partial<RunResult> | undefined), ...failed };
  }
}

/** A sub-agent has its parent's tenant and user. A parent with no attributes is in a namespace that lacks them. */
function attributesFor({
  agent,
  lineage,
}: Pick<RunStart, 'agent' | 'lineage'>): ChildWorkflowOptions['typedSearchAttributes'] {
  const own = workflowInfo().typedSearchAttributes;
  if (!lineage || own.get(SEARCH_ATTRIBUTES.agent) === undefined) return undefined;
  const inherited = [SEARCH_ATTRIBUTES.tenant, SEARCH_ATTRIBUTES.user].flatMap((key) => {
    const value = own.get(key);
    return value === undefined ? [] : { key, value };
  });
  return [{ key: SEARCH_ATTRIBUTES.agent, value: agent }, ...inherited];
}

function optionsFor(input: RunStart | Reopening): ChildWorkflowOptions {
  if ('carried' in input) {
    const { carried } = input;
    return {
      memo: memoAfter(carried),
      workflowIdReusePolicy: 'ALLOW_DUPLICATE',
      staticSummary: carried.progress.title,
    };
  }
  // Lists leave a sub-agent out by its memo. Any other run introduces itself.
  const memo = input.lineage && memoOf({ ...input, request: requestOf(input) });
  return { memo, workflowIdReusePolicy: 'REJECT_DUPLICATE', staticSummary: titleOf(input) };
}
