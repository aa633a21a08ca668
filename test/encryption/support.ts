import { randomBytes } from 'node:crypto';
import proto from '@temporalio/proto';
import { connect } from '../../src/client/index.js';
import { keyIdOfPayload } from '../../src/storage/codec.js';
import { Keyring } from '../../src/storage/keyring.js';
import type { Bench } from '../support/harness.js';

const { history, workflowservice } = proto.temporal.api;

export const newKey = () => randomBytes(32).toString('base64');
export const idOf = (key: string) => new Keyring([key]).ids[0];

export async function clientWith(bench: Bench, options) {
  const pawl = await connect({ ...bench.settings, ...options });
  bench.cleanups.push(pawl.close);
  return pawl;
}

/** One execution's events, as the server holds them. */
export async function rawEvents(bench: Bench, workflowId: string, runId?: string) {
  const request = { namespace: 'default', execution: { workflowId, runId } };
  return (await bench.temporal.workflowService.getWorkflowExecutionHistory(request)).history.events;
}

/** Every byte that the server gives of the executions on the bench's task queue: listed, described and in history. */
export async function serverBytes(bench: Bench): Promise<string> {
  const service = bench.temporal.workflowService;
  const query = `TaskQueue = "${bench.settings.taskQueue}"`;
  const listed = await service.listWorkflowExecutions({ namespace: 'default', query });
  const parts = [workflowservice.v1.ListWorkflowExecutionsResponse.encode(listed).finish()];
  for (const { execution } of listed.executions) {
    const described = await service.describeWorkflowExecution({ namespace: 'default', execution });
    parts.push(workflowservice.v1.DescribeWorkflowExecutionResponse.encode(described).finish());
    const events = await rawEvents(bench, execution.workflowId, execution.runId);
    parts.push(history.v1.History.encode({ events }).finish());
  }
  return Buffer.concat(parts).toString('latin1');
}

/** The id of the key of each signal that a run has had. */
export async function signalKeys(bench: Bench, workflowId: string) {
  return (await rawEvents(bench, workflowId)).flatMap(({ workflowExecutionSignaledEventAttributes: signalled }) =>
    signalled ? [keyIdOfPayload(signalled.input.payloads[0])] : [],
  );
}
