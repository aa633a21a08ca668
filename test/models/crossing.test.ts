import { describe, expect, onTestFinished, test } from 'vitest';
import { FORMATS, type Format, startProvider } from '../support/providers/index.js';
import { Conversation, callsIn, lastBody, serve, toolNamesIn, WEATHER } from './harness.js';

const BUDGET = { thinking: { type: 'enabled', budget_tokens: 1024 } };
const tools = [{ ...WEATHER, name: 'weather.today' }];

/** Each has ids that another refuses, and each repeats one that the others use too. */
const SIDES: Record<string, { format: Format; id: string; model?: string; params?: object }> = {
  responses: { format: 'responses', id: `call|${'x'.repeat(55)}` },
  chat: { format: 'chat', id: 'functions.weather:0' },
  gemini: { format: 'chat', id: '', model: 'gemini-3-pro' },
  deepseek: { format: 'chat', id: 'call_00', model: 'deepseek-v4' },
  adaptive: { format: 'messages', id: `toolu_${'y'.repeat(70)}`, params: { thinking: { type: 'adaptive' } } },
  budget: { format: 'messages', id: 'toolu_1', model: 'older', params: BUDGET },
};

async function open(side: string, secret: string) {
  const { format, id, ...options } = SIDES[side];
  const provider = await startProvider(
    ({ body, step }) => ({
      ...((format !== 'messages' || body.thinking) && { thinking: secret }),
      calls: [id, 'shared'].map((id, n) => ({ id, name: toolNamesIn(body)[0], input: { city: `${step}.${n}` } })),
    }),
    { apiKey: `key-${secret}` },
  );
  onTestFinished(provider.close);
  return { provider, model: provider.model(format, options) };
}

describe.each(Object.keys(SIDES))('a tool loop begun on %s', (from) => {
  test.each(Object.keys(SIDES))('goes to %s and back, twice', async (to) => {
    const [first, second] = [await open(from, 'Alpha'), await open(to, 'Omega')];
    const conversation = new Conversation();
    for (const side of [first, second, second, first, second, first]) {
      await conversation.step(side.model, { tools, duplicateIndex: Number(side === second && from === to) });
    }

    for (const { provider } of [first, second]) {
      const body = lastBody(provider);
      for (const { name, input, result } of callsIn(body)) {
        expect([name, result]).toEqual([toolNamesIn(body)[0], `result for ${JSON.stringify(input)}`]);
      }
    }
    expect(callsIn(lastBody(first.provider))).toHaveLength(10);
    const [there, back] = [second, first].map(({ provider }) => provider.requests.at(-1).raw);
    expect([back.includes('Alpha'), back.includes('Omega'), there.includes('Alpha')]).toEqual([true, false, false]);
    expect(there.includes('Omega')).toBe(to !== 'budget');
  });
});

test.each(FORMATS)('a thinking budget is off for the rest of a loop that %s opened, and then on', async (format) => {
  const calling = { calls: [{ name: 'weather' }] };
  const provider = await serve([calling, calling, { text: 'Rain.' }]);
  const conversation = new Conversation();
  await conversation.step(provider.model(format));
  const model = provider.model('messages', { model: 'older', params: BUDGET });
  for (let step = 0; step < 3; step++) await conversation.step(model);
  expect(provider.requests.slice(1).map(({ body }) => body.thinking)).toEqual([undefined, undefined, BUDGET.thinking]);
});

test('a model of the same name on another host is not sent encrypted reasoning', async () => {
  const provider = await serve([{ thinking: 'Alpha', calls: [{ name: 'weather' }] }]);
  const conversation = new Conversation();
  await conversation.step(provider.model('responses'));
  const baseURL = `${provider.url.replace('127.0.0.1', 'localhost')}/v1`;
  await conversation.step(provider.model('responses', { baseURL }));
  expect(provider.requests[1].raw).not.toContain('Alpha');
});
