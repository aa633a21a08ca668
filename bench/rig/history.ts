/** Reads what the server recorded. Sizes are by its own count, which is the one that its limits apply to. */
import type { Client } from '@temporalio/client';

const MAX_EXECUTIONS = 1_000;
const NAMESPACE = 'default';

export interface Point {
  step: number;
  bytes: number;
}

/** The history size of each of a run's executions, oldest first. */
export async function executionBytes({ workflowService }: Client, workflowId: string): Promise<number[]> {
  const sizes: number[] = [];
  for (let runId: string | undefined; sizes.length < MAX_EXECUTIONS; ) {
    const request = { namespace: NAMESPACE, execution: { workflowId, runId } };
    const { workflowExecutionInfo } = await workflowService.describeWorkflowExecution(request);
    sizes.unshift(Number(workflowExecutionInfo?.historySizeBytes));
    const { history } = await workflowService.getWorkflowExecutionHistory({ ...request, maximumPageSize: 1 });
    runId = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId ?? undefined;
    if (!runId) return sizes;
  }
  throw new Error(`Run ${workflowId} has more than ${MAX_EXECUTIONS} executions.`);
}

export async function countActivities(client: Client, workflowId: string): Promise<number> {
  const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
  return events?.filter((event) => event.activityTaskScheduledEventAttributes).length ?? 0;
}

/** The size after each step of a run with one call a step. The server notes it at the start of each workflow task. */
export async function growth(client: Client, workflowId: string, toolActivity: string): Promise<Point[]> {
  const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
  const bytesByStep: number[] = [];
  let step = 0;
  for (const event of events ?? []) {
    if (event.activityTaskScheduledEventAttributes?.activityType?.name === toolActivity) step++;
    const task = event.workflowTaskStartedEventAttributes;
    if (task) bytesByStep[step] = Number(task.historySizeBytes);
  }
  return bytesByStep.map((bytes, step) => ({ step, bytes }));
}
