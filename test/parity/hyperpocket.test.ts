/** A function that acts for its user, as on hyperpocket's page. Its sandboxed program is in `test/sources/sandbox`. */
import { expect } from 'vitest';
import { functionTools } from '../../src/index.js';
import { openAuth } from '../auth/support.js';
import { byName, project } from '../sources/functions/project.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, pausesOf, test, testAgent } from '../support/harness.js';

const app = project({
  'tools.ts': `
    import type { ToolContext } from 'pawl';
    export function post(channel: string, { deps, token }: ToolContext<{ accountOf(token?: string): string }>) {
      return deps.accountOf(token) + ' posted to ' + channel;
    }`,
});

test('a function gets the token of the run’s user, whoever the model names, and a sign-in outlasts a restart', async ({
  bench,
}) => {
  const { auth, another, oauth, finish, signIn } = await openAuth(bench);
  const source = functionTools(app.path('tools.ts'), { post: { auth: { provider: 'chat', scopes: ['write'] } } });
  expect(Object.keys(byName(source).post.schema.properties)).toEqual(['channel']);
  const script = [calling(['post', { channel: 'news', user: 'bob', token: 'forged' }]), 'Done.'];
  const agent = testAgent({ tools: [source], script });
  const deps = { accountOf: (token) => oauth.tokens.get(token).account };
  const start = () => bench.pawl.start('tester', { input: 'Go.', user: 'ann' });
  await signIn({ user: 'bob' });

  const first = await bench.host(agent, { auth, deps });
  const run = await start();
  const [pause] = await pausesOf(run);
  await first.shutdown();
  const finished = finish(pause.url, { as: 'ann' });
  const isSignal = (event) => event.workflowExecutionSignaledEventAttributes;
  await eventually(async () => (await bench.history(run)).events.some(isSignal)).toBe(true);
  await bench.host(agent, { auth: another(), deps });
  await finished;

  expect(pause).toMatchObject({ kind: 'sign_in', provider: 'chat', scopes: ['write'] });
  expect(await contentsOf(run)).toEqual(['ann posted to news']);
  expect(await contentsOf(await start())).toEqual(['ann posted to news']);
});
