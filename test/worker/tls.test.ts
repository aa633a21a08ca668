import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect as connectHttp2, createSecureServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, vi } from 'vitest';
import which from 'which';
import { connect } from '../../src/client/index.js';
import { calling, contentsOf, spyTool, test, testAgent } from '../support/harness.js';
import { lacks } from '../support/needs.js';

const API_KEY = 'right-api-key';
const UNAUTHENTICATED = 16;
const CA = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'ca.crt' };
const pair = (name, key = name) => ({
  TEMPORAL_TLS_CLIENT_CERT_PATH: `${name}.crt`,
  TEMPORAL_TLS_CLIENT_KEY_PATH: `${key}.key`,
});

let folder: string;

function certify(name, authority?, altName = `DNS:${name}`) {
  const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
  const signed = `-CA ${authority}.crt -CAkey ${authority}.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${altName}`;
  const command = `req -x509 ${key} -out ${name}.crt -subj /CN=${name} -days 1 ${authority ? signed : ''}`;
  return promisify(execFile)('openssl', command.trim().split(' '), { cwd: folder });
}

/** Ends TLS in front of the dev server, and checks certificates or a key as Temporal Cloud does. */
async function startProxy(bench, { isMutual = false, needsKey = false, name = 'server' }) {
  const [ca, cert, key] = ['ca.crt', `${name}.crt`, `${name}.key`].map((file) => readFileSync(join(folder, file)));
  const server = createSecureServer({ ca, cert, key, requestCert: isMutual, rejectUnauthorized: isMutual });
  const upstream = connectHttp2(`http://${bench.settings.address}`);
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (needsKey && headers.authorization !== `Bearer ${API_KEY}`) {
      const refusal = { ':status': 200, 'content-type': 'application/grpc', 'grpc-status': UNAUTHENTICATED };
      return stream.respond(refusal, { endStream: true });
    }
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (sent) => {
      trailers = sent;
    });
    call.on('response', (response) => {
      if (stream.closed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.destroy()).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.cleanups.push(() => {
    for (const each of [upstream, ...sockets]) each.destroy();
    server.close();
  });
  return `localhost:${server.address().port}`;
}

/** Both read the environment before their first `await`, so tests that run at once do not see each other's. */
function open(bench, address, env, agent = testAgent({ script: ['Done.'] })) {
  for (const [name, value] of Object.entries(env))
    vi.stubEnv(name, name.endsWith('_PATH') ? join(folder, value) : value);
  const opening = [connect({ ...bench.settings, address }), bench.host(agent, { address })];
  vi.unstubAllEnvs();
  return opening;
}

describe.skipIf(lacks(which.sync('openssl', { nothrow: true }), 'Put openssl on the PATH.')).concurrent('TLS', () => {
  beforeAll(async () => {
    folder = await mkdtemp(join(tmpdir(), 'pawl-test-'));
    await Promise.all([certify('ca'), certify('other-ca'), certify('localhost')]);
    await Promise.all([
      certify('server', 'ca', 'DNS:localhost'),
      certify('temporal.example', 'ca'),
      certify('client', 'ca'),
      certify('stranger', 'other-ca'),
    ]);
  });
  afterAll(() => rm(folder, { recursive: true }));

  test.for([
    ['a private authority', {}, CA],
    ['another server name', { name: 'temporal.example' }, { ...CA, TEMPORAL_TLS_SERVER_NAME: 'temporal.example' }],
    ['a client certificate', { isMutual: true }, { ...CA, ...pair('client') }],
    ['an API key', { needsKey: true }, { ...CA, TEMPORAL_API_KEY: API_KEY }],
  ])('a client and a worker complete a run with %s', async ([, proxy, env], { bench }) => {
    // Before it begins such a call, the activity makes a request of its own.
    const agent = testAgent({ tools: [spyTool('pay', { atMostOnce: true })], script: [calling('pay'), 'Done.'] });
    const [pawl] = await Promise.all(open(bench, await startProxy(bench, proxy), env, agent));
    bench.cleanups.push(pawl.close);
    expect(await contentsOf(await pawl.start('tester', { input: 'Go.' }))).toEqual(['pay ok']);
  });

  test.for([
    ['a wrong authority', {}, { TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'other-ca.crt' }, /not trusted.*SERVER_CA_CERT_PATH/],
    ['no authority', { needsKey: true }, { TEMPORAL_API_KEY: API_KEY }, /not trusted.*SERVER_CA_CERT_PATH/],
    ['a wrong server name', { name: 'temporal.example' }, CA, /another name.*TEMPORAL_TLS_SERVER_NAME/],
    ['no client certificate', { isMutual: true }, CA, /asks for a client certificate.*CLIENT_CERT_PATH/],
    [
      'a stranger’s certificate',
      { isMutual: true },
      { ...CA, ...pair('stranger') },
      /refused the client's certificate/,
    ],
    [
      'another certificate’s key',
      { isMutual: true },
      { ...CA, ...pair('client', 'stranger') },
      /cannot be used together/,
    ],
    [
      'a wrong API key',
      { needsKey: true },
      { ...CA, TEMPORAL_API_KEY: 'hunter2' },
      /refused access(?!.*hunter).*API_KEY/,
    ],
    ['no TLS', {}, {}, /expects TLS/],
    ['TLS to a server with none', undefined, { TEMPORAL_TLS: 'true' }, /does not answer in TLS/],
  ])('a client and a worker explain %s', async ([, proxy, env, words], { bench }) => {
    const address = proxy ? await startProxy(bench, proxy) : bench.settings.address;
    const refusal = { reason: { name: 'PawlError', message: expect.stringMatching(words) } };
    expect(await Promise.allSettled(open(bench, address, env))).toMatchObject([refusal, refusal]);
  });

  test('a worker explains a certificate that only its own connection refuses', async ({ bench }) => {
    const address = await startProxy(bench, { name: 'localhost' });
    const [client, worker] = open(bench, address, { TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'localhost.crt' });
    await expect(worker).rejects.toThrow(/does not trust its certificate.*CaUsedAsEndEntity.*SERVER_CA_CERT_PATH/);
    await (await client).close();
  });
});
