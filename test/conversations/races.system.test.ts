import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { directoryStore } from '../../src/index.js';
import { calling, eventsOf, spyTool, test, testAgent } from '../support/harness.js';
import { chatOn } from './support.js';

const aMove = fc.record({
  waitMs: fc.nat(250),
  kind: fc.constantFrom('send', 'send', 'resend', 'steer', 'steer', 'cancel'),
  back: fc.nat(2),
});

test.for([
  ['a store', 1],
  ['no store', 2],
])(
  'with %s, nothing is lost or repeated as messages, steering and cancels race rollovers',
  async ([kind, seed], { short }) => {
    const store = kind === 'a store' ? directoryStore(await short.tempDir()) : undefined;
    const heard = [];
    const agent = testAgent({
      tools: [spyTool('it', { execute: () => sleep(30) })],
      script: ({ messages }) => (messages.at(-1).role === 'user' ? calling('it') : 'Done.'),
      onEvent: { finished: ({ turn }) => void heard.push(turn) },
    });
    // With no cache, every task is replayed, as after a worker's death.
    await short.host(agent, { store, temporal: { maxCachedWorkflows: 0 } });
    const pawl = await connect({ ...short.settings, store });
    short.cleanups.push(pawl.close);
    const chat = chatOn(short, pawl);
    const runs = [await chat.send('m0', { id: 'm0' })];
    const following = eventsOf(pawl.get(chat.id));
    const [steered, cancelled] = [new Map(), new Set()];

    for (const [n, { waitMs, kind, back }] of fc.sample(aMove, { seed, numRuns: 40 }).entries()) {
      await sleep(waitMs);
      const at = Math.max(0, runs.length - 1 - back);
      if (kind === 'send') runs.push(await chat.send(`m${runs.length}`, { id: `m${runs.length}` }));
      if (kind === 'resend') expect((await chat.send('again', { id: `m${at}` })).created).toBe(false);
      if (kind === 'cancel') await runs[at].cancel().then(() => cancelled.add(at));
      if (kind !== 'steer') continue;
      await runs[at].send(`s${n}`).then(
        () => steered.set(`s${n}`, at),
        ({ code }) => expect(code).toBe('run_ended'),
      );
    }
    await chat.close();
    const events = await following;

    const ids = runs.map((_, n) => `m${n}`);
    const results = await Promise.all(runs.map((run) => run.result()));
    expect(results.filter(({ status }, n) => status !== 'completed' && !cancelled.has(n))).toEqual([]);
    const finished = events.filter(({ type }) => type === 'finished').map(({ turn }) => turn);
    expect([finished.toSorted(), heard.toSorted()]).toEqual([ids.toSorted(), ids.toSorted()]);
    expect(await eventsOf(pawl.get(chat.id))).toEqual(events);

    const said = (await chat.transcript()).filter(({ role }) => role === 'user').map(({ content }) => content);
    const begun = ids.filter((id, n) => results[n].status === 'completed' || said.includes(id));
    const steeringOf = (id) => [...steered].filter(([, at]) => ids[at] === id).map(([text]) => text);
    expect(said).toEqual(begun.flatMap((id) => [id, ...steeringOf(id)]));
    expect((await short.executions(chat)).length).toBeGreaterThan(3);
  },
);
