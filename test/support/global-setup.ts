import { mkdtemp, rm, statfs } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { openBackend } from '../../src/client/backend.js';
import { advertiseDevStore } from '../../src/client/dev-store.js';
import { startDevServer } from '../../src/worker/dev-server.js';

declare module 'vitest' {
  interface ProvidedContext {
    address: string;
    uiUrl: string;
    shortAddress: string;
    /** It is removed when all suites have ended. */
    folder: string;
  }
}

const USUAL = {
  // Temporal Cloud terminates a workflow whose memo is larger.
  'limit.memoSize.error': 40_960,
  // By default, an execution that follows another within a second is held back, and no timer is shorter than a second.
  'history.workflowIdReuseMinimalInterval': '0s',
  'history.timerProcessorMaxTimeShift': '10ms',
  // Each test has a task queue of its own, which would be four.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

/** It suggests a rollover every three steps or so, and deletes an execution as soon as it is asked to. */
const SHORT_HISTORIES = {
  ...USUAL,
  'limit.historyCount.suggestContinueAsNew': 36,
  'history.transferProcessorEnsureCloseBeforeDelete': false,
};

/** The databases reach 100 MB, and syncing them to a disk takes CPU time from the tests. Linux has a folder in memory. */
async function databaseRoot() {
  const memory = await statfs('/dev/shm').catch(() => undefined);
  return memory && memory.bavail * memory.bsize > 2 ** 30 ? '/dev/shm' : tmpdir();
}

/** A test that wants a store brings its own. */
async function withdrawStore({ address }) {
  const { client, close } = await openBackend({ address, namespace: 'default', taskQueue: '' });
  await advertiseDevStore(client, undefined).finally(close);
}

/** Two real dev servers for all suites. Each test keeps to a task queue of its own. */
export default async function setup(project: TestProject) {
  const dir = await mkdtemp(join(tmpdir(), 'pawl-test-'));
  const databases = await mkdtemp(join(await databaseRoot(), 'pawl-test-'));
  // The servers are written in Go. With these they collect garbage less often, and no idle thread of theirs spins.
  Object.assign(process.env, { GOGC: '400', GOMAXPROCS: '1' });
  const usual = await startDevServer({ port: 0, dbFile: join(databases, 'usual.db'), dynamicConfig: USUAL });
  const short = await startDevServer({ port: 0, dbFile: join(databases, 'short.db'), dynamicConfig: SHORT_HISTORIES });
  delete process.env.GOMAXPROCS;
  await Promise.all([usual, short].map(withdrawStore));
  project.provide('address', usual.address);
  project.provide('uiUrl', usual.uiUrl);
  project.provide('shortAddress', short.address);
  project.provide('folder', dir);
  return async () => {
    await Promise.all([usual.shutdown(), short.shutdown()]);
    await Promise.all([dir, databases].map((each) => rm(each, { recursive: true })));
  };
}
