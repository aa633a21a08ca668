import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { postgresStore } from '../../src/index.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, gate, spyTool, test, testAgent } from '../support/harness.js';
import { lacksPostgres, startPostgres } from '../support/postgres.js';

describe.skipIf(lacksPostgres())('with PostgreSQL', () => {
  test('a large result that comes while the database is down is stored whole, and the tool runs once', async ({
    bench,
  }) => {
    const postgres = await startPostgres();
    bench.cleanups.push(postgres.stop);
    const [store, isDown] = [postgresStore(postgres.url), gate()];
    const dump = spyTool('dump', { execute: () => isDown.then(() => `${'x'.repeat(999_997)}end`) });
    function script({ messages, step }) {
      const id = /"id":"(\w+)"/.exec(messages.at(-1).content)?.[1];
      return [calling('dump'), calling(['read_stored_result', { id, offset: 999_997 }]), 'Done.'][step - 1];
    }
    await bench.host(testAgent({ script, tools: [dump] }), { store });
    const pawl = await connect({ ...bench.settings, store });
    bench.cleanups.push(pawl.close);
    const run = await pawl.start('tester', { input: 'Go.' });
    await eventually(() => dump.runs).toHaveLength(1);

    await postgres.restart('SIGQUIT', () => sleep(1_500, isDown.open()));

    expect([(await contentsOf(run))[1], dump.runs.length]).toEqual([expect.stringMatching(/^end\n/), 1]);
  });
});
