import { ApplicationFailure, ChildWorkflowFailure, executeChild, isCancellation } from '@temporalio/workflow';
import { memoOf } from '../core/memo.js';
import { WORKFLOW_TYPE } from '../core/protocol.js';
import type { Ending, RunResult } from '../core/result.js';
import { type RunStart, requestOf, titleOf } from '../core/start.js';

/** Runs an agent as a child workflow. Of a run that was cancelled or stopped from outside, only the ending is known. */
export async function runChild(
  start: RunStart,
  place: { workflowId: string; taskQueue?: string },
): Promise<RunResult | Ending> {
  try {
    return await executeChild(WORKFLOW_TYPE, {
      ...place,
      args: [start],
      // Lists leave a sub-agent out by its memo. Any other run introduces itself.
      memo: start.lineage && memoOf({ ...start, request: requestOf(start) }),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      // Termination would leave its running calls with no word of it.
      parentClosePolicy: 'REQUEST_CANCEL',
      staticSummary: titleOf(start),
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
