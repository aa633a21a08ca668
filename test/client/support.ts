import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { vi } from 'vitest';
import { connect, dataConverter, type Pawl } from '../../src/client/index.js';
import { MEMO } from '../../src/protocol/memo.js';
import type { Bench } from '../support/harness.js';

/** Starts a run whose lost workflow tasks time out in two seconds, and not in the usual ten. */
export async function startImpatient(bench: Bench, pawl: Pawl, encryptionKeys?: string[]) {
  const client = new Client({
    connection: bench.temporal.connection,
    dataConverter: dataConverter({ encryptionKeys }),
  });
  const { workflowId } = await client.workflow.start('pawlAgent', {
    workflowId: randomUUID(),
    taskQueue: bench.settings.taskQueue,
    args: [{ agent: 'tester', input: 'Go.' }],
    memo: { [MEMO.agent]: 'tester' },
    workflowTaskTimeout: '2 s',
  });
  return pawl.get(workflowId);
}

/** A client on the real server, whose calls of one method go through `meddle`. */
export async function clientThrough(bench, method, meddle) {
  const service = bench.temporal.workflowService;
  const call = service[method].bind(service);
  vi.spyOn(service, method).mockImplementation((request) => meddle(request, call));
  const pawl = await connect({ client: bench.temporal, taskQueue: bench.settings.taskQueue });
  bench.cleanups.push(pawl.close);
  return pawl;
}

/** A loaded server refuses a good page token in this way now and then. */
export const BRANCH_CHANGED = Object.assign(new Error('3 INVALID_ARGUMENT'), {
  code: 3,
  details: "Current and request branch tokens, or current and request versioned transitions, don't match.",
  metadata: {},
});
