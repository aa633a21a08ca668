import { expect, test } from 'vitest';
import { Conversation, callsIn, lastBody, serve } from './harness.js';

const car = { type: 'object', properties: { 'fuel-type': { type: 'string' } }, required: ['fuel-type'] };
const schema = {
  type: 'object',
  properties: { año: { type: 'integer' }, cars: { type: 'array', items: car }, tags: {} },
};
const tools = [{ name: 'quote', description: 'Quote a price.', schema }];
const own = { año: 2020, cars: [{ 'fuel-type': 'gas' }], tags: { 'free key': 1 } };

/** Asks once, to learn the names that Gemini is given. */
async function inGeminisWords() {
  const provider = await serve();
  await new Conversation().step(provider.model('chat', { model: 'gemini-3' }), { tools });
  const { properties } = lastBody(provider).tools[0].function.parameters;
  const [[year], [fuel]] = [Object.keys(properties), properties.cars.items.required];
  expect([year, fuel]).toEqual([expect.stringMatching(/^a_o_\w{8}$/), expect.stringMatching(/^fuel_type_\w{8}$/)]);
  return { [year]: 2020, cars: [{ [fuel]: 'gas' }], tags: own.tags };
}

test('parameters that were renamed for Gemini map back, and its call returns to it as it was written', async () => {
  const input = await inGeminisWords();
  const provider = await serve([{ calls: [{ name: 'quote', input }] }]);
  const model = provider.model('chat', { model: 'gemini-3' });
  const conversation = new Conversation();
  expect((await conversation.step(model, { tools })).calls).toEqual([{ name: 'quote', input: own }]);
  await conversation.step(model, { tools });
  expect(callsIn(lastBody(provider))[0].input).toEqual(input);
});

test('another model keeps the tool’s own names, and Gemini is shown its call in Gemini’s', async () => {
  const provider = await serve([{ calls: [{ name: 'quote', input: own }] }]);
  const conversation = new Conversation();
  await conversation.step(provider.model('chat'), { tools });
  expect(Object.keys(lastBody(provider).tools[0].function.parameters.properties)).toEqual(Object.keys(own));
  await conversation.step(provider.model('chat', { model: 'gemini-3' }), { tools });
  expect(callsIn(lastBody(provider))[0].input).toEqual(await inGeminisWords());
});
