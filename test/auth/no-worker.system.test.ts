/** A callback waits about ten seconds for a worker's verdict before it leaves its answer queued. */
import { describe, expect, vi } from 'vitest';
import { eventually } from '../support/eventually.js';
import { contentsOf, test } from '../support/harness.js';
import { openScene } from './support.js';

describe.concurrent('no run is left waiting with a link that is spent', () => {
  test('if its worker could not look for the token', async ({ bench }) => {
    const { paused, oauth, auth, another } = await openScene(bench);
    const { run, pause } = await paused();
    const down = vi.spyOn(auth.internals, 'lacks').mockRejectedValue(new Error('The store is down.'));
    const url = oauth.consent(pause.url);
    expect(await another().handleCallback(url, { pawl: bench.pawl })).toMatchObject({ runs: [run.id] });
    expect(await run.pending()).toHaveLength(1);
    down.mockRestore();
    expect(await contentsOf(run)).toEqual(['posted as account']);
  });

  test('if the token went before any worker was there to see it', async ({ bench }) => {
    const { paused, finish, auth, worker, agent } = await openScene(bench);
    const { run, pause } = await paused();
    await run.approve(pause.id);
    await worker.shutdown();
    await finish(pause.url);
    await auth.revoke({ user: 'u1' });
    await bench.host(agent, { auth });
    await eventually(async () => (await run.pending()).filter(({ url }) => url !== pause.url)).toHaveLength(1);
    await finish((await run.pending())[0].url, { as: 'again' });
    expect(await contentsOf(run)).toEqual(['posted as again']);
  });

  test('if no worker runs, or if Temporal was down and the callback is repeated', async ({ bench }) => {
    const { paused, oauth, auth, worker, agent } = await openScene(bench);
    const { run, pause } = await paused();
    await eventually(async () =>
      (await bench.history(run)).events.some((event) => event.timerStartedEventAttributes),
    ).toBe(true);
    await worker.shutdown();
    const url = oauth.consent(pause.url);
    const down = { get: () => ({ approve: () => Promise.reject(new Error('down')) }) };
    await expect(auth.handleCallback(url, { pawl: down })).rejects.toThrow('down');
    expect(await auth.handleCallback(url, { pawl: bench.pawl })).toMatchObject({ runs: [run.id] });
    await bench.host(agent, { auth });
    expect(await contentsOf(run)).toEqual(['posted as account']);
    expect(oauth.count('authorization_code')).toBe(1);
  });
});
