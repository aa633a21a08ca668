import { describe, expect } from 'vitest';
import { test } from '../support/harness.js';
import { launchPawl, openAuth, PUBLIC_REDIRECT } from './support.js';

describe.concurrent('with a public redirectUrl', () => {
  async function start(bench, args, SIGN_IN?) {
    const { options } = await openAuth(bench, { redirectUrl: PUBLIC_REDIRECT });
    return launchPawl(bench, args, { ...options, store: await bench.tempDir() }, { SIGN_IN });
  }
  const UPGRADE = /No sign-in could be finished.*export const signIn = \{ user.*signIn = false.*"requireUser: false"/;

  test.for([
    ['serve', undefined, UPGRADE],
    ['dev', undefined, UPGRADE],
    ['serve', 'misspelt', /"signIn": "users" is not one of the fields user/],
  ])('pawl %s does not start if signIn is %s', async ([command, signIn, message], { bench }) => {
    const { code, output } = await (await start(bench, [command, '--port', '0'], signIn)).exited;
    expect([code, output]).toEqual([1, expect.stringMatching(message)]);
  });

  test('pawl serve leaves the callback to another service, and pawl worker takes the same config', async ({
    bench,
  }) => {
    const [server, worker] = await Promise.all([
      start(bench, ['serve', '--port', '0'], 'elsewhere'),
      start(bench, ['worker'], 'elsewhere'),
    ]);
    const [[, url]] = await Promise.all([server.printed(/are at (\S+)\n/), worker.printed(/is polling/)]);
    expect((await fetch(`${url}/callback?state=x`)).status).toBe(404);
  });
});
