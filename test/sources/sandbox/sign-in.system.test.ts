import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { describe, expect } from 'vitest';
import { agent, createAuth, openai, pocketTool } from '../../../src/index.js';
import { openAuth } from '../../auth/support.js';
import { eventually } from '../../support/eventually.js';
import { calling, contentsOf, eventsOf, logs, pausesOf, test, testAgent } from '../../support/harness.js';
import { CREATE_ISSUE, packageIndex } from './create-issue.js';
import { allow, folderOf, lacksProgram, noBubblewrap, program, serverOf } from './support.js';

/** A history as text, with its payloads decoded. */
const decode = (value) =>
  value instanceof Uint8Array || typeof value !== 'object' || !value
    ? String(value instanceof Uint8Array ? Buffer.from(value) : value)
    : Object.values(value).map(decode).join();

async function filesIn(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return (await Promise.all(paths.map((path) => readFile(path, 'latin1')))).join();
}

describe.skipIf(noBubblewrap)('a program whose manifest has auth', () => {
  test.skipIf(lacksProgram('python3'))(
    'creates an issue for each user who signs in, as on hyperpocket’s page',
    async ({ bench }) => {
      const { auth, oauth, finish } = await openAuth(bench, { name: 'github' });
      const index = await serverOf(packageIndex);
      const github = await serverOf(({ headers }) => {
        const grant = oauth.tokens.get(headers.authorization.replace('Bearer ', ''));
        return `opened by ${grant.account} with ${headers.authorization}`;
      });
      const source = pocketTool(folderOf(CREATE_ISSUE), {
        allow,
        variables: { API_URL: github.url },
        build: { variables: { PIP_INDEX_URL: `${index.url}/simple` } },
        cacheDir: folderOf(),
      });
      const issue = { owner: 'acme', repo: 'shop', title: 'Prices in €', labels: ['bug'] };
      const script = [calling(['github_create_issue', issue]), '.'];
      await bench.host(testAgent({ tools: [source], script }), { auth });

      for (const [before, user] of ['ann', 'bob'].entries()) {
        const run = await bench.pawl.start('tester', { input: 'Go.', user });
        const [pause] = await pausesOf(run);
        expect(pause).toMatchObject({ kind: 'sign_in', provider: 'github', scopes: ['repo'] });
        expect(github.requests).toHaveLength(before);
        await finish(pause.url, { as: user });
        expect(await contentsOf(run)).toEqual([`opened by ${user} with Bearer [redacted]`]);
      }
      expect(github.requests[0].url).toBe('/repos/acme/shop/issues');
      expect(JSON.parse(github.requests[0].body)).toEqual({ title: 'Prices in €', labels: ['bug'] });
    },
  );

  test('leaves its token in no history, log, event, model request, store or cache', async ({ bench }) => {
    const { auth, oauth, options, finish } = await openAuth(bench, { name: 'slack', provider: { tokenField: 'user' } });
    oauth.shape = (user) => ({ user });
    const say = 'echo "leak:$SLACK_BOT_TOKEN"';
    const leaks = {
      prints: say,
      fails: `${say} >&2; exit 1`,
      floods: `yes "$(${say})"`,
      dies: `${say} >&2; sh -c 'kill -KILL $$'`,
    };
    const cacheDir = folderOf();
    const tools = Object.entries(leaks).map(([name, run]) =>
      program({ run, auth: { auth_provider: 'slack' } }, { name, cacheDir, outputLength: 500_000 }),
    );
    tools.push(program({ run: 'env' }, { name: 'bystander' }));
    const provider = await bench.provider(({ step }) =>
      step === 0 ? calling(...Object.keys(leaks), 'bystander') : { text: 'Done.' },
    );
    const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = provider.env('chat');
    const model = openai({ model: 'm', api: 'chat', baseURL, apiKey });
    await bench.host(agent({ name: 'tester', tools, model }), { auth, store: options.store });

    const run = await bench.pawl.start('tester', { input: 'Go.', user: 'u1' });
    await finish((await pausesOf(run, 4))[0].url);
    await eventually(() => run.pending()).toMatchObject([{ kind: 'unknown_outcome' }]);
    const [unknown] = await run.pending();
    expect(unknown.reason).toContain('leak:[redacted]');
    await run.submit(unknown.id, { error: 'It did nothing.' });
    const [prints, fails, floods, , bystander] = await contentsOf(run);
    expect([prints, fails, floods]).toEqual(Array(3).fill(expect.stringContaining('leak:[redacted]')));
    expect(bystander).not.toContain('TOKEN');

    const places = {
      history: decode(await bench.history(run)),
      events: JSON.stringify(await eventsOf(run)),
      requests: JSON.stringify(provider.requests),
      logs: inspect(logs, { depth: 10, maxArrayLength: null, maxStringLength: null }),
      store: await filesIn(options.store.location),
      cache: await filesIn(cacheDir),
    };
    for (const [place, text] of Object.entries(places)) {
      const found = oauth.secrets.filter((secret) => text.includes(secret));
      expect([text.includes(place === 'cache' ? 'leak:' : 'leak:[redacted]'), found], place).toEqual([true, []]);
    }
  });

  test('gets a key that the service holds, in each of its provider’s variables', async ({ bench }) => {
    const auth = createAuth({ providers: { kraken: { getToken: ({ user }) => `key-of-${user}:secret` } } });
    const print = 'echo "$KRAKEN_API_KEY $KRAKEN_API_SECRET"';
    const tools = [program({ run: `${print}; ${print} | tr a-z A-Z`, auth: { auth_provider: 'kraken' } })];
    const tester = testAgent({ tools, script: [calling('program'), '.'] });
    await expect(bench.host(tester)).rejects.toThrow(/tool "program".*provider "kraken"/);
    await bench.host(tester, { auth });
    const run = await bench.pawl.start('tester', { input: 'Go.', user: 'ann' });
    expect(await contentsOf(run)).toEqual(['[redacted] [redacted]\nKEY-OF-ANN SECRET']);
  });
});
