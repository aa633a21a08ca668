import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { serveWorker, WORKER_OPTIONS, workerSettings } from '../rig/serve.js';

const { address, taskQueue } = workerSettings();
const nothing = async (): Promise<void> => {};

Runtime.install({ logger: new DefaultLogger('ERROR') });
serveWorker(
  await Worker.create({
    ...WORKER_OPTIONS,
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
    activities: { prepare: nothing, model: nothing, tool: nothing },
  }),
);
