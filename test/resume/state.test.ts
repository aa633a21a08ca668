import { expect } from 'vitest';
import { readFacts } from '../../src/history/facts.js';
import { HistorySource } from '../../src/history/source.js';
import { stateAt } from '../../src/history/state.js';
import { scriptedModel } from '../../src/testing/index.js';
import { ask, chatOn } from '../conversations/support.js';
import { recordingsIn, sourceOf } from '../replay/recordings.js';
import { calling, spyTool, test, testAgent } from '../support/harness.js';

const plain = (value) => JSON.parse(JSON.stringify(value));

/** What the workflow and a reader of its history must agree on. Times differ by the moment between task and event. */
function essenceOf({ progress, plan, backlog, remembered, states, succeeded, unknown }) {
  const { scope, title, request, turn, segment, step, text, summary } = progress;
  const choices = remembered.map(([key, { approved, by }]) => [key, approved, by]);
  return plain({
    scope,
    title,
    request,
    turn,
    segment,
    step,
    text,
    summary,
    plan,
    backlog,
    choices,
    states,
    succeeded,
    unknown,
  });
}

async function openingOf(source) {
  for await (const fact of readFacts(source, { follow: false })) return fact.carried;
}

test.concurrent('the state at the end of each recorded execution is what its rollover carried', async ({ bench }) => {
  let compared = 0;
  for (const { name, workflowId, histories } of recordingsIn('histories').all()) {
    const sources = histories.map((history) => sourceOf({ client: bench.temporal }, workflowId, history));
    for (const [index, next] of sources.slice(1).entries()) {
      const [state, carried] = [await stateAt(sources[index]), await openingOf(next)];
      expect(essenceOf(state.carried), name).toEqual(essenceOf(carried));
      if (carried.window.content)
        expect(plain((await state.readWindow()).window), name).toEqual(carried.window.content);
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(4);
});

test.concurrent('the window at each step is what the model was sent, through compaction, refusals and rollovers', async ({
  short,
}) => {
  const sent = new Map();
  const model = scriptedModel(
    ({ step, messages, instructions }) => {
      if (step === undefined) return 'Much was said.';
      if (messages.some(({ content }) => content.includes('poison'))) return { error: 'model_rejected' };
      sent.set(step, plain({ instructions, messages }));
      return messages.at(-1).role === 'user' ? calling(step % 4 === 1 ? 'bad' : 'work', 'lost') : '.'.repeat(3_000);
    },
    { contextTokens: 3_000 },
  );
  const lost = spyTool('lost', { attempts: 1, execute: () => Promise.reject(new Error('reset')) });
  const tools = [
    spyTool('work', { state: 0, execute: (_, ctx) => ++ctx.state }),
    spyTool('bad', { execute: () => 'poison' }),
    lost,
  ];
  await short.host(testAgent({ model, tools }));
  const chat = chatOn(short);
  for (const [at, text] of ['a', 'b', 'poison', 'c', 'd', 'poison', 'e'].entries())
    await ask(chat, text, { instructions: `${at}` });

  const sources = (await short.executions(chat)).map(
    ({ workflowId, runId }) =>
      new HistorySource({ client: short.temporal }, { workflowId, runId }, new AbortController().signal),
  );
  const rebuilt = new Map();
  const seen = new Set();
  for (const [index, source] of sources.entries()) {
    for await (const fact of readFacts(source, { follow: false })) {
      seen.add(fact.reply?.withheld ? 'withheld' : fact.type);
      if (fact.type === 'rolledOver')
        expect(essenceOf((await stateAt(source)).carried)).toEqual(essenceOf(await openingOf(sources[index + 1])));
      if (fact.type !== 'replied') continue;
      const { preamble, messages } = (await (await stateAt(source, fact.eventId)).readWindow()).window;
      rebuilt.set(
        fact.reply.step,
        plain({
          instructions: preamble.instructions,
          messages: messages.slice(0, -1 - fact.reply.message.calls.length).map(({ origin, stored, ...sent }) => sent),
        }),
      );
    }
  }
  expect(rebuilt).toEqual(sent);
  expect([...seen]).toEqual(expect.arrayContaining(['compacted', 'withheld', 'rolledOver']));
});
