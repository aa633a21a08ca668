/** `npm run example:order-workflow`: an agent inside a workflow, worker and client that a service already has. */
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'pawl/client';
import { PawlPlugin } from 'pawl/worker';
import { demo } from '../shared/demo.js';
import { follow } from '../shared/terminal.js';
import { substitutes } from './agent.js';
import { openWarehouse } from './warehouse.js';
import type { fulfilOrder } from './workflows.js';

const taskQueue = 'orders';

await demo('order-workflow', async ({ address }) => {
  const orderId = `order-${randomUUID()}`;
  const warehouse = openWarehouse(new Map([[orderId, 'red kettle']]));
  const inbox = new EventEmitter<{ waiting: [runId: string] }>();
  const tellApprover = (runId: string): void => void inbox.emit('waiting', runId);

  // Your worker gains one plugin.
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
    activities: warehouse,
    plugins: [new PawlPlugin({ agents: [substitutes], deps: { warehouse, tellApprover } })],
  });

  // Your client starts orders as before, and lends its connection to Pawl, for answering the agent.
  const client = new Client({ connection: await Connection.connect({ address }) });
  const pawl = await connect({ client, taskQueue });
  let following: Promise<void> | undefined;
  inbox.once('waiting', (runId) => {
    following = follow(pawl.get(runId));
  });

  const outcome = await worker.runUntil(
    client.workflow.execute<typeof fulfilOrder>('fulfilOrder', { taskQueue, workflowId: orderId, args: [orderId] }),
  );
  await following;
  console.log(`The order's workflow ended: ${outcome}`);

  await pawl.close();
  await Promise.all([client.connection.close(), connection.close()]);
  return true;
});
