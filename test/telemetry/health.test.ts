import { once } from 'node:events';
import { type AddressInfo, connect as connectSocket, createServer, type Socket } from 'node:net';
import { describe, expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { serve } from '../../src/server/index.js';
import { eventually } from '../support/eventually.js';
import { type Bench, calling, gate, spyTool, test, testAgent } from '../support/harness.js';

/** A way to the test's Temporal server that can be cut. */
async function wire({ settings, cleanups }: Bench) {
  const [host, port] = settings.address.split(':');
  const sockets = new Set<Socket>();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connectSocket(Number(port), host);
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }
  cleanups.push(cut, () => server.close());
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, cut, mend: () => (isCut = false) };
}

async function checksOf(url: string) {
  const responses = await Promise.all([fetch(`${url}/healthz`), fetch(`${url}/readyz`)]);
  return Promise.all(responses.map(async (response) => `${response.status} ${await response.text()}`));
}

const READY = ['200 ok\n', '200 ok\n'];
const ONLY_ALIVE = ['200 ok\n', '503 not ready\n'];

describe.concurrent('health checks', () => {
  test('a worker and a server stay alive, but are not ready, while Temporal is out of reach', async ({ bench }) => {
    const { address, cut, mend } = await wire(bench);
    const worker = await bench.host(testAgent({ script: [] }), { address, health: '127.0.0.1:0' });
    const pawl = await connect({ address });
    const server = await serve({ pawl, port: 0, apiKeys: ['a-key-that-nobody-here-sends'] });
    bench.cleanups.push(pawl.close, server.close, mend);
    const both = () => Promise.all([worker.healthUrl, server.url].map(checksOf));

    await eventually(both).toEqual([READY, READY]);
    expect((await fetch(`${server.url}/v1/me`)).status).toBe(401);
    expect((await fetch(`${worker.healthUrl}/v1/me`)).status).toBe(404);
    cut();
    await eventually(both).toEqual([ONLY_ALIVE, ONLY_ALIVE]);
    mend();
    await eventually(both).toEqual([READY, READY]);
  });

  test('a worker is not ready while it drains, and frees its port once it has stopped', async ({ bench }) => {
    const finish = gate();
    const slow = spyTool('slow', { execute: () => finish });
    const options = { health: '127.0.0.1:0', temporal: { shutdownGraceTime: '1 min' } };
    const worker = await bench.host(testAgent({ tools: [slow], script: [calling('slow'), 'Done.'] }), options);
    await bench.pawl.start('tester', { input: 'Go.' });
    await eventually(() => slow.runs).toHaveLength(1);
    await eventually(() => checksOf(worker.healthUrl)).toEqual(READY);

    const stopped = worker.shutdown();

    expect(await checksOf(worker.healthUrl)).toEqual(ONLY_ALIVE);
    finish.open();
    await stopped;
    await expect(checksOf(worker.healthUrl)).rejects.toThrow('fetch failed');
  });

  test('an address that cannot be used stops the worker from starting', async ({ bench }) => {
    const tester = testAgent({ script: [] });
    const { address } = await wire(bench);

    await expect(bench.host(tester, { health: '8080' })).rejects.toThrow('"health" must be a host and port');
    await expect(bench.host(tester, { health: address })).rejects.toThrow(/EADDRINUSE.*Choose another port/);
  });
});
