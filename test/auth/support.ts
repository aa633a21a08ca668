import { randomBytes } from 'node:crypto';
import { expect, vi } from 'vitest';
import { createAuth, directoryStore, TokenError } from '../../src/index.js';
import { type Bench, calling, pausesOf, spyTool, testAgent } from '../support/harness.js';
import { launch } from '../support/processes.js';
import { startOAuth } from './provider.js';

export const newKey = () => randomBytes(32).toString('base64');
/** No request goes to either: their URLs are handed to `handleCallback`. Only the second needs the browser's user. */
export const REDIRECT = 'http://127.0.0.1/callback';
export const PUBLIC_REDIRECT = 'https://app.example/callback';
export const DAY_MS = 24 * 3_600_000;
export const skipAhead = (ms) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
export const NEED = { provider: 'chat', scopes: ['write'] };

/** A provider, and sign-in for it with no Temporal. `another()` is the same in a second process. */
export async function openAuth(bench: Bench, { behaviour, provider = {}, name = 'chat', ...rest } = {}) {
  const oauth = await startOAuth(bench, { hasPkce: !['slack', 'linkedin'].includes(name), ...behaviour });
  const options = {
    providers: { [name]: { ...oauth.provider, revokeUrl: `${oauth.url}/revoke`, ...provider } },
    redirectUrl: REDIRECT,
    store: directoryStore(await bench.tempDir()),
    encryptionKeys: [newKey()],
    ...rest,
  };
  const auth = createAuth(options);
  const need = { ...NEED, provider: name };
  const finish = (link, consent?, callback?) =>
    auth.handleCallback(oauth.consent(link, consent), { pawl: bench.pawl, ...callback });
  return {
    oauth,
    auth,
    options,
    finish,
    another: (change = {}) => createAuth({ ...options, ...change }),
    async signIn(owner = { user: 'u1' }, scopes = need.scopes, consent?) {
      return finish((await auth.internals.link({ ...need, scopes }, owner)).url, { as: owner.user, ...consent });
    },
    /** The `tokenInfo` that a call would get. */
    info: (from = auth) =>
      from.internals.withToken(need, { user: 'u1', signal: new AbortController().signal }, async (_, info) => info),
    /** The token that a call would get, or the name of the error. */
    token: (from = auth, owner = { user: 'u1' }, scopes = need.scopes) =>
      from.internals
        .withToken({ ...need, scopes }, { ...owner, signal: new AbortController().signal }, async (token) => token)
        .catch((error) => (error.name === 'SignInNeeded' ? error.name : Promise.reject(error))),
  };
}

/** An agent whose model calls `post`, which says whose account its token is for. */
export async function openScene(
  bench: Bench,
  { tool = {}, tools = [], script = [calling('post'), 'Done.'], ...rest } = {},
) {
  const fixture = await openAuth(bench, rest);
  function execute(_input, { token }) {
    if (!fixture.oauth.tokens.has(token)) throw new TokenError();
    return `posted as ${fixture.oauth.tokens.get(token).account}`;
  }
  const post = spyTool('post', { auth: NEED, execute, ...tool });
  const agent = testAgent({
    tools: [post, ...tools.map(([name, options]) => spyTool(name, { execute, ...options }))],
    script,
  });
  const worker = await bench.host(agent, { auth: fixture.auth });
  const start = (options = {}, pawl = bench.pawl) => pawl.start('tester', { input: 'Go.', user: 'u1', ...options });
  async function paused(options?, pawl?) {
    const run = await start(options, pawl);
    return { run, pause: (await pausesOf(run))[0] };
  }
  return { ...fixture, post, agent, worker, start, paused };
}

/** Checks that twenty calls, in four processes that share only a store, refresh a token once. */
export async function refreshTogether(bench, options) {
  const { signIn, token, another, oauth } = await openAuth(bench, options);
  await signIn();
  const first = await token();
  skipAhead(3_400_000);
  const tokens = await Promise.all(
    [1, 2, 3, 4].map(() => another()).flatMap((auth) => [1, 2, 3, 4, 5].map(() => token(auth))),
  );
  expect([new Set([...tokens, await token()]).size, tokens[0] === first, oauth.count('refresh_token')]).toEqual([
    1,
    false,
    1,
  ]);
}

/** Starts the command line with a config whose `auth` has these options. */
export function launchPawl(bench, args, options, more = {}) {
  const { address, taskQueue } = bench.settings;
  const env = { AUTH: JSON.stringify(options), PAWL_API_KEYS: newKey(), ...more };
  const connection = args[0] === 'dev' ? [] : ['--address', address, '--task-queue', taskQueue];
  const flags = ['--config', 'test/auth/fixtures/config.ts', ...connection];
  const program = launch(process.execPath, ['dist/cli/main.js', ...args, ...flags], { env });
  bench.cleanups.push(() => program.end());
  return program;
}
