/** A real server is stopped or restarted in each of these tests. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { startDevServer } from '../../src/worker/index.js';
import { openApi, refusal } from '../server/support.js';
import { eventsOf, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/processes.js';

test('the dev server serves its UI, and keeps runs across a restart', async ({ bench }) => {
  const options = { port: 0, dbFile: join(await bench.tempDir(), 'new folder', 'temporal.db') };
  for (const isNew of [true, false]) {
    const server = await startDevServer(options);
    bench.cleanups.push(server.shutdown);
    const pawl = await connect({ address: server.address });
    expect((await pawl.start('tester', { input: 'Go.', id: 'kept' })).created).toBe(isNew);
    expect((await fetch(server.uiUrl)).status).toBe(200);
    await pawl.close();
    await server.shutdown();
  }
});

test('a server whose owner is killed frees its port and database, even if it would be slow to stop', async ({
  bench,
}) => {
  const options = { port: await freePort(), dbFile: join(await bench.tempDir(), 'db') };
  const program = `await (await import('pawl/worker')).startDevServer(${JSON.stringify(options)}); console.log('up');`;
  const owner = launch(process.execPath, ['--input-type=module', '--eval', program]);
  bench.cleanups.push(owner.end);
  await owner.printed(/^up$/m);
  const before = await connect({ address: `127.0.0.1:${options.port}` });
  await before.start('tester', { input: 'Go.', id: 'kept' });
  await before.close();

  process.kill(Number(execFileSync('pgrep', ['-P', `${owner.child.pid}`])), 'SIGSTOP');
  await owner.end();

  const server = await vi.waitFor(() => startDevServer(options), { timeout: 30_000 });
  const pawl = await connect({ address: server.address });
  bench.cleanups.push(server.shutdown, pawl.close);
  expect((await pawl.start('tester', { input: 'Go.', id: 'kept' })).created).toBe(false);
});

test('closing a client ends its waits, even while its server is down', async ({ bench }) => {
  const server = await startDevServer({ port: 0, dbFile: join(await bench.tempDir(), 'db') });
  bench.cleanups.push(server.shutdown);
  const pawl = await connect({ address: server.address });
  const run = await pawl.start('tester', { input: 'Go.' });
  await server.shutdown();
  const waits = [run.result(), eventsOf(run), run.cancel()].map((wait) => wait.catch(({ code }) => code));

  await sleep(50);
  await pawl.close();

  expect(await Promise.all(waits)).toEqual(['client_closed', 'client_closed', 'client_closed']);
});

test('when Temporal is down, every route gives 503 and keeps its address to itself', async ({ bench }) => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const temporal = await startDevServer({ port: 0, dbFile: join(await bench.tempDir(), 'db') });
  const pawl = await connect({ address: temporal.address });
  bench.cleanups.push(temporal.shutdown, pawl.close);
  const api = await openApi(bench, undefined, { pawl, limits: { temporalMs: 500 } });
  await temporal.shutdown();
  const responses = await Promise.all([
    ...['/v1/runs', '/v1/pending', '/v1/runs/a', '/v1/runs/a/events'].map((path) => api.get(path)),
    api.post('/v1/runs', { input: 'Go.' }),
    api.post('/v1/chat/completions', { messages: [{ role: 'user', content: 'Go.' }] }),
  ]);
  for (const response of responses) {
    expect(response).toMatchObject(refusal(503, 'temporal_unreachable', /^\D+$/));
    expect(response.headers.get('retry-after')).toBe('2');
  }
});
