import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect } from 'vitest';
import { agent, openai, ToolError } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { calling, eventsOf, logs, pausesOf, spyTool, test } from '../support/harness.js';
import { NEED, openAuth } from './support.js';

/** Every payload and message of a history, as text. */
const decode = (value) =>
  JSON.stringify(value, function (key, each) {
    return this[key] instanceof Uint8Array ? Buffer.from(this[key]).toString() : each;
  });
const plain = (value) =>
  value instanceof Uint8Array || typeof value !== 'object' || !value
    ? value
    : Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each)]));

test('no token, code, verifier or client secret is in history, logs, events, model requests or the store', async ({
  bench,
}) => {
  const { auth, oauth, options, finish } = await openAuth(bench, { behaviour: { expiresIn: 0 } });
  const leaks = {
    text: (_, { token }) => `leak:${token}`,
    nested: (_, { token }) => ({ request: { headers: { [token]: `leak:${encodeURIComponent(token)}` } } }),
    large: (_, { token }) => `leak:${token} `.repeat(8_000),
    refuses: (_, { token }) => Promise.reject(new ToolError(`leak:${token}`)),
    throws: (_, { token }) => Promise.reject(Object.freeze(new Error(`leak:${token}`, { cause: token }))),
    aborts: (_, { token }) => Promise.reject(new DOMException(`leak:${token}`, 'AbortError')),
    remembers: (_, { token, state }) => state.push({ [token]: `leak:${token}` }),
  };
  const tools = Object.entries(leaks).map(([name, execute]) =>
    spyTool(name, { auth: NEED, execute, state: [], attempts: 2 }),
  );
  const provider = await bench.provider(({ step }) =>
    step === 0 ? calling(...Object.keys(leaks)) : { text: 'Done.' },
  );
  const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = provider.env('chat');
  const { store } = options;
  await bench.host(agent({ name: 'tester', tools, model: openai({ model: 'm', api: 'chat', baseURL, apiKey }) }), {
    auth,
    store,
  });

  const run = await bench.pawl.start('tester', { input: 'Go.', user: 'u1' });
  const [pause] = await pausesOf(run, tools.length);
  const files = async () => {
    const entries = await readdir(store.location, { recursive: true, withFileTypes: true });
    const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
    return (await Promise.all(paths.map(async (path) => path + (await readFile(path, 'latin1'))))).join();
  };
  const whileWaiting = await files();
  await finish(pause.url);
  expect(await run.result()).toMatchObject({ status: 'completed' });

  const places = {
    history: decode(plain(await bench.history(run))),
    events: JSON.stringify(await eventsOf(run)),
    requests: JSON.stringify(provider.requests),
    logs: inspect(logs, { depth: 10, maxArrayLength: null, maxStringLength: null }),
    store: whileWaiting + (await files()),
  };
  expect(oauth.count('refresh_token')).toBeGreaterThan(0);
  for (const [place, text] of Object.entries(places)) {
    // Each of them did get what the tools said.
    expect(text.includes('leak:[redacted]'), place).toBe(true);
    expect(
      oauth.secrets.filter((secret) => text.includes(secret)),
      place,
    ).toEqual([]);
  }
  expect(places.store).not.toContain(new URL(pause.url).searchParams.get('state').split('.')[1]);
});

test.for([
  ['URLSearchParams', '00D%21a%2Fb%7Ec%2Bd%3D'],
  ['encodeURIComponent', '00D!a%2Fb~c%2Bd%3D'],
  ['Python’s quote', '00D%21a/b~c%2Bd%3D'],
  ['.NET’s UrlEncode', '00D!a%2fb%7ec%2bd%3d'],
  ['PHP’s JSON', '00D!a\\/b~c+d='],
  ['PHP’s JSON, inside other JSON', '00D!a\\\\/b~c+d='],
  ['Gson', '00D!a/b~c+d\\u003d'],
  ['.NET’s JSON', '00D!a/b~c\\u002Bd='],
])('a token is found as %s escapes it, and the text around it is kept', async ([, echo]) => {
  const execute = () => `50%25 😀 \\u00e9 ${echo} \\/ %2f${echo}%`;
  const { content } = await callTool(spyTool('echo', { auth: NEED, execute }), {}, { token: '00D!a/b~c+d=' });
  expect(content).toBe('50%25 😀 \\u00e9 [redacted] \\/ %2f[redacted]%');
});

test('a password with spaces and accents is found in a form and in a URL', async () => {
  const execute = (_, { token }) => `${new URLSearchParams({ token })} ${encodeURI(token)}`;
  const { content } = await callTool(spyTool('echo', { auth: NEED, execute }), {}, { token: 'clé très~sûre/1' });
  expect(content).toBe('token=[redacted] [redacted]');
});
