/** How a confinement gets from the server to a run. `end-users.test.ts` shows what it then holds a run to. */
import { Client } from '@temporalio/client';
import * as built from 'pawl/client';
import { describe, expect, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { directoryStore } from '../../src/index.js';
import { confineResume } from '../../src/server/confine.js';
import { clientWith, newKey } from '../encryption/support.js';
import { test } from '../support/harness.js';
import { openApi, refusal, runPath, unique } from './support.js';

const CONFINEMENT = { permittedTools: ['pay'], isByEndUser: true, isCapped: true, answerSchema: {} };

describe.concurrent('a confinement', () => {
  test('cannot be set by a request, nor by an option of start or send', async ({ bench }) => {
    const api = await openApi(bench);
    const chat = bench.pawl.session('tester', unique('chat'));
    for (const [name, value] of Object.entries({ ...CONFINEMENT, confinement: CONFINEMENT })) {
      for (const path of ['/v1/runs', `/v1/conversations/${chat.id}/messages`])
        expect(await api.post(path, { input: 'Go.', [name]: value })).toMatchObject(refusal(400, 'invalid_argument'));
      const words = `"${name}" is not one of the fields`;
      await expect(bench.pawl.start('tester', { input: 'Go.', [name]: value })).rejects.toThrow(words);
      await expect(chat.send('Go.', { [name]: value })).rejects.toThrow(words);
    }
  });

  test('is read back once for a resume that must both be allowed and be capped', async () => {
    const readReach = vi.fn(async () => ({ permittedTools: [], ceiling: { steps: 5 } }));
    const identity = { role: 'caller', user: 'ann', allowedTools: [] };
    const options = await confineResume(identity, { internals: { readReach } }, { limits: { steps: 9 } });
    expect([options, readReach.mock.calls.length]).toEqual([{ limits: { steps: 5 } }, 1]);
  });
});

// The build in `dist` is a second copy of Pawl beside the source.
describe.concurrent('with another copy of Pawl', () => {
  test('a server confines its runs, and serves its codec', async ({ bench }) => {
    const encryptionKeys = [newKey()];
    const pawl = await built.connect({ ...bench.settings, encryptionKeys });
    bench.cleanups.push(pawl.close);
    const apiKeys = ['admin', { key: 'ann', role: 'caller', allowedTools: ['look'] }];
    const api = await openApi(bench, undefined, { pawl, apiKeys, codec: true });

    const run = pawl.get(await api.as('ann').start());
    expect(await run.internals.readReach()).toMatchObject({ permittedTools: ['look'] });
    const unconfined = runPath(await api.as('admin').start(), '/send');
    expect(await api.as('ann').post(unconfined, { text: 'Pay.' })).toMatchObject(refusal(403, 'forbidden'));
    expect((await api.as('admin').post('/codec/encode', { payloads: [{ data: 'AA==' }] })).body.payloads).toMatchObject(
      [{ metadata: { encoding: btoa('binary/pawl-encrypted') } }],
    );
  });

  test('a client takes the store and keys from its data converter', async ({ bench }) => {
    const storage = { encryptionKeys: [newKey()], store: directoryStore(await bench.tempDir()) };
    const client = new Client({ connection: bench.temporal.connection, dataConverter: built.dataConverter(storage) });
    const pawl = await connect({ client, taskQueue: bench.settings.taskQueue });
    const input = 'x'.repeat(1_300_000);

    const { id } = await pawl.start('tester', { input });

    expect((await (await clientWith(bench, storage)).get(id).transcript())[0].content).toHaveLength(input.length);
    await expect(bench.pawl.get(id).info()).rejects.toMatchObject({ code: 'cannot_decrypt' });
  });
});
