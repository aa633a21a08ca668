import { randomBytes } from 'node:crypto';
import { createClient } from '@redis/client';
import { describe, expect } from 'vitest';
import { valkeyStore } from '../../examples/extending/store.js';
import { connect } from '../../src/client/index.js';
import { checkStore } from '../../src/testing/index.js';
import { openAuth } from '../auth/support.js';
import { calling, spyTool, test, testAgent } from '../support/harness.js';
import { lacksValkey, startValkey } from '../support/valkey.js';
import { keysIn } from './support.js';

async function openStore(bench) {
  const { url, end } = await startValkey(await bench.tempDir());
  bench.cleanups.push(end);
  const client = await createClient({ url }).connect();
  const close = () => client.isOpen && client.destroy();
  bench.cleanups.push(close);
  return { client, close, store: valkeyStore((command) => client.sendCommand(command)) };
}

describe.skipIf(lacksValkey)('the example’s store', () => {
  test('passes checkStore, which leaves the server empty', async ({ bench }) => {
    const { client, store } = await openStore(bench);
    await checkStore(store);
    expect(await client.dbSize()).toBe(0);
  });

  test('keeps a run’s large input and result, and fails as Pawl’s own stores do', async ({ bench }) => {
    const { store, close } = await openStore(bench);
    const tools = [spyTool('dump', { execute: () => 'x'.repeat(200_000) })];
    await bench.host(testAgent({ tools, script: [calling('dump'), 'Done.'] }), { store });
    const pawl = await connect({ ...bench.settings, store });
    bench.cleanups.push(pawl.close);
    const input = randomBytes(200_000).toString('hex');
    const run = await pawl.start('tester', { input });

    expect((await run.result()).text).toBe('Done.');
    expect((await run.transcript())[0].content === input).toBe(true);
    const kinds = (await keysIn(store, ['runs', 'default', run.id])).map((key) => key[3]);
    expect(new Set(kinds)).toEqual(new Set(['payloads', 'results']));
    close();
    await expect(run.transcript()).rejects.toMatchObject({
      code: 'store_failed',
      message: expect.stringMatching(/in the store at valkey:pawl: The client is closed/),
    });
  });

  test('keeps credentials, and fails there as Pawl’s own stores do', async ({ bench }) => {
    const { store, close } = await openStore(bench);
    const { auth, signIn } = await openAuth(bench, { store });
    await signIn();
    expect(await auth.list()).toHaveLength(1);
    close();
    await expect(auth.list()).rejects.toMatchObject({ code: 'store_failed' });
  });
});
