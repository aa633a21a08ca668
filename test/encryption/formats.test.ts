import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { defaultPayloadConverter } from '@temporalio/common';
import { expect, onTestFinished, test } from 'vitest';
import { dataConverter, directoryStore } from '../../src/client/index.js';
import { resolveSettings } from '../../src/client/settings.js';
import { withKeyring } from '../../src/storage/encrypted-values.js';
import { Keyring } from '../../src/storage/keyring.js';
import { NAMES, RunStore } from '../../src/storage/run-store.js';
import { newKey } from './support.js';

/** Users' histories and stores hold bytes like these, so they must always open. */
const KEPT = {
  key: Buffer.alloc(32, 7).toString('base64'),
  payload: 'AfQ37LArUq/rBzU6Py7YPZ18gnRDJjU/X57C3qw3qcvKP2vVu+DlgkkVSAuDjNlCliKofYSWGYmIL90Q6Z+TE15Jo/J9l7dP',
  resultName: 'f437ecb0.eb3eec33b5c03505fb404b88b153e376877251fc',
  result: '/3Bhd2wB9DfssAxHkDxrfGQeH9H03UL9fABhMMD5Ga3uwnzutHd6Il8q9qvyywz807dB',
};
const RUN = { namespace: 'default', workflowId: 'kept' };
const codecWith = (...encryptionKeys) => dataConverter({ encryptionKeys }).payloadCodecs[0];

async function newStore() {
  const folder = await mkdtemp(join(tmpdir(), 'pawl-test-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const store = directoryStore(folder);
  return { store, under: (...keys) => new RunStore(withKeyring(store, keys[0] && new Keyring(keys)), RUN) };
}

test('a payload and a stored value of the first format open', async () => {
  const sealed = {
    metadata: { encoding: Buffer.from('binary/pawl-encrypted') },
    data: Buffer.from(KEPT.payload, 'base64'),
  };
  const [payload] = await codecWith(newKey(), KEPT.key).decode([sealed]);
  expect(defaultPayloadConverter.fromPayload(payload)).toEqual({ kept: true });

  const { store, under } = await newStore();
  await store.put(['runs', 'default', 'kept', 'results', KEPT.resultName], Buffer.from(KEPT.result, 'base64'));
  expect(await under(newKey(), KEPT.key).readJson(NAMES.result('result_1'))).toEqual({ kept: true });
});

test('a payload that was changed, or is of a later format, is refused', async () => {
  const codec = codecWith(newKey());
  const [sealed] = await codec.encode([defaultPayloadConverter.toPayload('Hello.')]);
  const flipped = (at) => [{ ...sealed, data: sealed.data.map((byte, index) => (index === at ? byte ^ 2 : byte)) }];
  await expect(codec.decode(flipped(20))).rejects.toThrow('A payload was changed');
  await expect(codec.decode(flipped(0))).rejects.toThrow('Upgrade Pawl');
});

test.for([NAMES.result('result_1'), NAMES.window('hash'), NAMES.archive('first', 0)])(
  'a value in %s is read after keys are turned on or rotated, and never taken for missing without them',
  async (name) => {
    const { under } = await newStore();
    const [first, second] = [newKey(), newKey()];
    await under().writeJson(name, 'plain');
    expect(await under(first).readJson(name)).toBe('plain');

    const other = name.with(-1, 'other');
    await under(first).writeJson(other, 'sealed');
    expect(await under(second, first).readJson(other)).toBe('sealed');
    for (const lacking of [under(), under(second)])
      await expect(lacking.find(other)).rejects.toMatchObject({ code: 'cannot_decrypt' });
    expect(await under(first).find(name.with(-1, 'absent'))).toBeUndefined();
  },
);

test('keys come from the environment, an empty variable is an error, and nothing shows a key', () => {
  const [first, second] = [newKey(), newKey()];
  const keysIn = (PAWL_ENCRYPTION_KEYS, options = {}) =>
    resolveSettings(options, { PAWL_ENCRYPTION_KEYS }).encryptionKeys;
  expect(keysIn(`${first}, ${second}\n`)).toEqual([first, second]);
  expect(keysIn(first, { encryptionKeys: [second] })).toEqual([second]);
  for (const value of ['', 'hunter2'])
    expect(() => keysIn(value)).toThrow(/^PAWL_ENCRYPTION_KEYS must be (?!.*hunter)/);
  expect(() => dataConverter({ encryptionKeys: ['hunter2'] })).toThrow(/"encryptionKeys" must be (?!.*hunter)/);
  expect(inspect(dataConverter({ encryptionKeys: [first] }), { depth: null })).not.toContain(first);
});
