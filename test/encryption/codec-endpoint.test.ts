import { defaultPayloadConverter } from '@temporalio/common';
import { describe, expect, vi } from 'vitest';
import { directoryStore } from '../../src/index.js';
import { createHandler, serve } from '../../src/server/index.js';
import { calling, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { clientWith, idOf, newKey, signalKeys } from './support.js';

const UI = 'https://temporal.example';
const apiKeys = [
  'root-key',
  { key: 'approver-key', role: 'approver' },
  { key: 'tenant-key', role: 'admin', tenant: 'acme' },
  { key: 'user-key', role: 'admin', user: 'u1' },
];
const { data } = defaultPayloadConverter.toPayload('Hello.');
const PLAIN = {
  payloads: [{ metadata: { encoding: btoa('json/plain') }, data: Buffer.from(data).toString('base64') }],
};

async function endpoint(bench, storage = { encryptionKeys: [newKey()] }, options = {}) {
  const pawl = await clientWith(bench, storage);
  const server = await serve({ pawl, port: 0, apiKeys, codec: true, temporalUiUrl: `${UI}/namespaces`, ...options });
  bench.cleanups.push(server.close);
  const url = `${server.url}/codec`;
  const post = (verb, body, headers = {}) =>
    fetch(`${url}/${verb}`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { authorization: 'Bearer root-key', 'content-type': 'application/json', ...headers },
    });
  return { pawl, url, post };
}

describe.concurrent('the codec endpoint', () => {
  test('lets Temporal’s CLI show a run, stored payloads included, and answer it', async ({ bench }) => {
    const storage = { encryptionKeys: [newKey()], store: directoryStore(await bench.tempDir()) };
    const { pawl, url } = await endpoint(bench, storage);
    const script = [calling(['pay', { note: 'PLANTED-args' }]), 'Paid.'];
    await bench.host(testAgent({ tools: [spyTool('pay', { approval: true })], script }), storage);
    const run = await pawl.start('tester', { input: `${'x'.repeat(262_144)} PLANTED-input` });
    const [pause] = await pausesOf(run);

    const codec = ['--codec-endpoint', url, '--codec-auth', 'Bearer root-key'];
    const show = (...flags) => bench.cli('workflow', 'show', '-w', run.id, '--detailed', ...flags);
    expect(await show()).not.toContain('PLANTED');
    expect(new Set((await show(...codec)).match(/PLANTED-\w+/g))).toEqual(new Set(['PLANTED-input', 'PLANTED-args']));
    const answer = JSON.stringify({ id: pause.id, approved: true });
    await bench.cli('workflow', 'signal', '-w', run.id, '--name', 'approval', '--input', answer, ...codec);
    expect((await run.result()).text).toBe('Paid.');
    expect(await signalKeys(bench, run.id)).toEqual([idOf(storage.encryptionKeys[0])]);
  });

  test('takes only a key with every right, as a token or a browser’s password', async ({ bench }) => {
    const { post, url } = await endpoint(bench);
    const tokens = ['root-key', 'no-key', 'approver-key', 'tenant-key', 'user-key'].map((key) => `Bearer ${key}`);
    const logins = ['me:root-key', 'me:user-key', 'root-key:'].map((login) => `Basic ${btoa(login)}`);
    for (const verb of ['encode', 'decode']) {
      const responses = await Promise.all(
        [...tokens, ...logins].map((authorization) => post(verb, PLAIN, { authorization })),
      );
      expect(responses.map(({ status }) => status)).toEqual([200, 401, 403, 403, 403, 200, 403, 401]);
    }
    expect((await fetch(`${url}/sign-in`)).headers.get('www-authenticate')).toMatch(/^Basic /);
    expect((await fetch(`${url}/sign-in`, { headers: { authorization: logins[0] } })).status).toBe(200);
  });

  test('answers a browser only on the origin of Temporal’s UI', async ({ bench }) => {
    const { post, url } = await endpoint(bench);
    async function from(origin) {
      const preflight = await fetch(`${url}/decode`, { method: 'OPTIONS', headers: { origin } });
      const response = await post('decode', PLAIN, { origin, 'sec-fetch-site': 'cross-site' });
      return [
        ...[preflight, response].map(({ headers }) => headers.get('access-control-allow-origin')),
        response.status,
      ];
    }
    expect(await from(UI)).toEqual([UI, UI, 200]);
    expect(await from(`${UI}.other`)).toEqual([null, null, 403]);
  });

  test('leaves another namespace alone, and explains a wrong key or body', async ({ bench }) => {
    const [{ post }, other] = await Promise.all([endpoint(bench), endpoint(bench)]);
    const sealed = await (await post('encode', PLAIN, { 'x-namespace': 'default' })).json();
    expect(sealed).not.toEqual(PLAIN);
    expect(await (await post('decode', sealed)).json()).toMatchObject(PLAIN);
    expect(await (await post('encode', PLAIN, { 'x-namespace': 'other' })).json()).toEqual(PLAIN);
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    bench.cleanups.push(() => logged.mockRestore());
    const refused = await other.post('decode', sealed);
    expect(logged).toHaveBeenCalledWith(expect.stringContaining('not in "encryptionKeys"'));
    expect([refused.status, (await refused.json()).error.code]).toEqual([422, 'cannot_decrypt']);
    for (const body of [[], { payloads: 1 }, { payloads: [1] }]) expect((await post('decode', body)).status).toBe(400);
  });

  test('is there only on request, for a whole client with keys', async ({ bench }) => {
    const { pawl, post } = await endpoint(bench, undefined, { codec: undefined });
    expect((await post('decode', PLAIN)).status).toBe(404);
    const handlerFor = (client) =>
      createHandler({ pawl: client, codec: true, basePath: '/pawl', authenticate: () => ({ role: 'admin' }) });
    for (const client of [bench.pawl, pawl.tenant('acme')])
      expect(() => handlerFor(client)).toThrow('"encryptionKeys" and no tenant');
    const response = await handlerFor(pawl)(new Request('http://app.example/pawl/codec/decode', { method: 'POST' }));
    expect(await response.json()).toEqual({ payloads: [] });
  });
});
