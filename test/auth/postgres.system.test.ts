import { afterEach, vi } from 'vitest';
import { postgresStore } from '../../src/index.js';
import { test } from '../support/harness.js';
import { lacksPostgres, startPostgres } from '../support/postgres.js';
import { refreshTogether } from './support.js';

afterEach(() => vi.useRealTimers());

test.skipIf(lacksPostgres())('twenty calls that share only PostgreSQL refresh once', async ({ bench }) => {
  const postgres = await startPostgres();
  bench.cleanups.push(postgres.stop);
  await refreshTogether(bench, { store: postgresStore(postgres.url) });
});
