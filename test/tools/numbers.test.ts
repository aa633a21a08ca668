import { expect, test as plain } from 'vitest';
import { z } from 'zod';
import { anthropic, openai } from '../../src/index.js';
import { parseToolCall } from '../../src/models/arguments.js';
import { callTool } from '../../src/testing/index.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test } from '../support/harness.js';

const ID = '1234567890123456789';
const input = z.object({ id: z.union([z.number(), z.string()]) });

test.concurrent.for([
  ['Chat Completions', (url) => openai({ model: 'm', baseURL: `${url}/v1`, apiKey: 'k', api: 'chat' })],
  ['Responses', (url) => openai({ model: 'm', baseURL: `${url}/v1`, apiKey: 'k', api: 'responses' })],
  ['Messages', (url) => anthropic({ model: 'm', baseURL: url, apiKey: 'k' })],
])('on %s, a long id runs nothing until it comes as a string', async ([, model], { bench }) => {
  const find = spyTool('find', { input, execute: ({ id }) => `Found ${id}.` });
  const replies = [`{"id":${ID}}`, `{"id":"${ID}"}`].map((rawArguments) => ({
    calls: [{ name: 'find', rawArguments }],
  }));
  const { url } = await bench.provider(({ step }) => replies[step] ?? { text: 'Done.' });

  const run = await bench.start({ tools: [find], model: model(url) });

  expect(await contentsOf(run)).toEqual([
    `This call did not run, because the number ${ID} at "id" has too many digits to be kept exactly; send it as a string.`,
    `Found ${ID}.`,
  ]);
});

plain('a long id is found in arguments that a catalogue’s call gives as text', () => {
  const text = JSON.stringify({ name: 'find', input: `{"id":${ID}}` });
  expect(parseToolCall('call_tool', text).fault).toContain(`${ID} at "id"`);
});

plain('an id that was rounded before Pawl got it runs nothing', async () => {
  const find = spyTool('find', { input });
  expect(await callTool(find, JSON.parse(`{"id":${ID}}`))).toMatchObject({
    isError: true,
    content: expect.stringContaining('send it as a string'),
  });
  expect(find.runs).toEqual([]);
});

test.concurrent('an approver’s edit from another language cannot change a long id', async ({ bench }) => {
  const find = spyTool('find', { input, approval: true });
  const run = await bench.start({ tools: [find], script: [calling(['find', { id: 1 }]), 'Done.'] });
  const [{ id }] = await pausesOf(run);

  const answer = `{"id":"${id}","approved":true,"input":{"id":${ID}}}`;
  await bench.cli('workflow', 'signal', '--workflow-id', run.id, '--name', 'approval', '--input', answer);

  await eventually(async () => (await eventsOf(run, { follow: false })).at(-1)).toMatchObject({
    type: 'answer_rejected',
    reason: expect.stringContaining('at "input.id"'),
  });
  expect(find.runs).toEqual([]);
});
