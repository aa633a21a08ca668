import { expect } from 'vitest';
import { test, testAgent } from '../support/harness.js';

test.for(['taskQueue', 'namespace', 'workflowsPath', 'workflowBundle'])(
  'startWorker refuses "temporal.%s", which it would otherwise ignore',
  async (name, { bench }) => {
    await expect(bench.host(testAgent({ script: [] }), { temporal: { [name]: 'mine' } })).rejects.toThrow(
      /"temporal" must be .*PawlPlugin/,
    );
  },
);
