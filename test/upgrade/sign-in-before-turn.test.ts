/** The first release recorded a sign-in before a turn as a call with no id, and its refusal as a remembered choice. */
import { expect, test } from 'vitest';
import { remoteServer } from '../sources/mcp/support.js';
import { eventsOf, executionsOf, failedTasksOf, ofType, pausesOf, resultsOf } from './checks.js';
import { type Stage, useStage } from './stage.js';

const setUp = useStage();
const WORK = { name: 'work', input: {} };

test('sign-ins before a turn that the first release opened take their answers, and its refusals stand', async () => {
  const remote = await remoteServer({
    intercept({ headers }, response) {
      const isKnown = stage.oauth.tokens.has(headers.authorization?.replace('Bearer ', ''));
      return isKnown ? undefined : response.writeHead(401).end();
    },
  });
  const stage: Stage = await setUp({ mcpUrl: remote.url });
  const { old, model } = stage;
  const say = (client, user, text, ...steps) =>
    client.session('reader', user).send(model.plan(text, ...steps), { user });

  const [link] = await pausesOf(
    await old.start('reader', { id: 'run', user: 'ann', input: model.plan('Work.', WORK) }),
  );
  const delegating = model.plan('Delegate.', { name: 'reader', input: { input: 'Work.' } });
  const [relayed] = await pausesOf(await old.start('librarian', { id: 'root', user: 'bob', input: delegating }));
  const waiting = await say(old, 'cat', 'Hello.');
  const [toDeny] = await pausesOf(waiting);
  const refused = await say(old, 'dan', 'Take notes.', ...[...'ABCDEFGH'].map((label) => `note ${label}`));
  await refused.deny((await pausesOf(refused))[0].id);
  await refused.result();
  expect((await executionsOf(stage.temporal, 'dan')).length).toBeGreaterThan(1);

  const pawl = await stage.upgrade();
  const signIn = ({ url }, as) => stage.auth.handleCallback(stage.oauth.consent(url, { as }), { pawl });
  expect(await pawl.get('run').pending()).toMatchObject([link]);
  await Promise.all([signIn(link, 'ann'), signIn(relayed, 'bob')]);
  for (const id of ['run', relayed.via.runId]) {
    expect(await pawl.get(id).result()).toMatchObject({ status: 'completed' });
    expect(await resultsOf(pawl.get(id))).toEqual(['work ok']);
  }
  expect(await pawl.get('root').result()).toMatchObject({ status: 'completed' });

  expect(await pawl.get(waiting.id).deny(toDeny.id)).toMatchObject({ outcome: 'accepted' });
  expect(await pawl.get(waiting.id).result()).toMatchObject({ status: 'completed' });
  for (const user of ['cat', 'dan']) {
    const next = await say(pawl, user, 'Hello again.');
    expect(await next.result()).toMatchObject({ status: 'completed' });
    expect(ofType(await eventsOf(next), 'paused')).toEqual([]);
  }
  for (const id of ['run', 'root', 'cat', 'dan']) expect(await failedTasksOf(stage.temporal, id)).toEqual([]);
});
