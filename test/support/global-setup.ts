import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { startDevServer } from '../../src/worker/dev-server.js';

declare module 'vitest' {
  interface ProvidedContext {
    address: string;
    uiUrl: string;
  }
}

/** One real dev server for all suites. Each test keeps to a task queue of its own. */
export default async function setup(project: TestProject) {
  const dir = await mkdtemp(join(tmpdir(), 'pawl-test-'));
  const server = await startDevServer({ port: 0, dbFile: join(dir, 'temporal.db') });
  project.provide('address', server.address);
  project.provide('uiUrl', server.uiUrl);
  return async () => {
    await server.shutdown();
    await rm(dir, { recursive: true });
  };
}
