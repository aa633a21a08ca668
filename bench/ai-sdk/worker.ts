import { fileURLToPath } from 'node:url';
import { createOpenAI } from '@ai-sdk/openai';
import { AiSdkPlugin } from '@temporalio/ai-sdk';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { serveWorker, WORKER_OPTIONS, workerSettings } from '../rig/serve.js';
import { readRecord } from '../workload.js';

const { address, taskQueue, modelUrl } = workerSettings();
const openai = createOpenAI({ baseURL: modelUrl, apiKey: 'mock' });

Runtime.install({ logger: new DefaultLogger('ERROR') });
serveWorker(
  await Worker.create({
    ...WORKER_OPTIONS,
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    // The provider's default format is Responses, and every contender is to speak Chat Completions.
    plugins: [new AiSdkPlugin({ modelProvider: { ...openai, languageModel: openai.chat } })],
    workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
    activities: { readRecord: async (input: { key: string }) => readRecord(input) },
  }),
);
