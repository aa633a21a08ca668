import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { dataConverter, type Pawl } from '../../src/client/index.js';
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
