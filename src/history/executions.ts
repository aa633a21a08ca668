/** A run's executions, as things to find, wait for and stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';

const LOOK_INTERVAL_MS = 200;
/** A workflow closes a moment after it has published its result, unless a hook is slow or failing. */
const CLOSE_PATIENCE_MS = 3_000;

/** The ids of a run's executions that Temporal retains. The list can lag. The SDK's own list would decode every memo. */
export async function listExecutions(client: Client, workflowId: string): Promise<string[]> {
  const request = { namespace: client.options.namespace, query: `WorkflowId = ${JSON.stringify(workflowId)}` };
  const runIds: string[] = [];
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    runIds.push(...page.executions.map(({ execution }) => execution?.runId ?? ''));
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return runIds;
}

/** The id of a run's latest execution, and whether that is open. It decodes nothing. */
export async function latestExecution(client: Client, workflowId: string): Promise<{ runId: string; isOpen: boolean }> {
  const request = { namespace: client.options.namespace, execution: { workflowId } };
  const { workflowExecutionInfo: info } = await client.workflowService.describeWorkflowExecution(request);
  return { runId: info?.execution?.runId ?? '', isOpen: !info?.closeTime };
}

/** Makes way for the next execution. This one has published its result, and the next takes over any hook that it owes. */
export async function closeFinished(client: Client, workflowId: string, runId: string): Promise<void> {
  for (const deadline = Date.now() + CLOSE_PATIENCE_MS; Date.now() < deadline; await sleep(LOOK_INTERVAL_MS)) {
    const latest = await latestExecution(client, workflowId);
    if (!latest.isOpen || latest.runId !== runId) return;
  }
  await client.workflow.getHandle(workflowId, runId).terminate('It has been resumed.').catch(unlessEnded);
}

export function unlessEnded(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
