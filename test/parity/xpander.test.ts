/** The examples in xpander's manual, and those about a registry in lionagi's and Agent Chassis's, as Pawl writes them. */
import { OpenAI } from 'openai';
import { describe, expect } from 'vitest';
import { z } from 'zod';
import { tool } from '../../src/index.js';
import { extractToolCalls, formatTools, toolbox } from '../../src/toolbox/index.js';
import { calling, resultsOf, test, testAgent } from '../support/harness.js';
import type { MockCall } from '../support/providers/index.js';
import { declared, demandAccepted, PROVIDERS, responseOf } from '../toolbox/providers.js';

const parameters = {
  type: 'object',
  properties: { topic: { type: 'string', description: 'What to look for.' } },
  required: ['topic'],
};
const declaration = { name: 'find_papers', description: 'Find papers on a topic.', parameters };
const findPapers = { ...declaration, function: ({ topic }) => `Two papers on ${topic}.` };
const aboutTides: MockCall = { id: 'call_7', name: 'find_papers', input: { topic: 'tides' } };

describe('xpander', () => {
  test('a local tool is added, and offered to each provider', () => {
    const box = toolbox();
    box.addLocalTools([findPapers]);
    for (const provider of PROVIDERS) {
      demandAccepted(provider, box.getTools(provider));
      expect(declared(provider, box.getTools(provider))).toEqual([
        { name: 'find_papers', description: 'Find papers on a topic.', schema: parameters },
      ]);
    }
    expect(box.getTools()).toEqual(box.getTools('openai'));
  });

  test('a declaration is formatted with no toolbox', () => {
    expect(formatTools([declaration], 'openai')).toEqual([
      { type: 'function', function: { ...declaration, strict: false } },
    ]);
  });

  test('one tool is run by name', async () => {
    expect(await toolbox([findPapers]).runTool('find_papers', { topic: 'tides' })).toEqual({
      toolCallId: expect.stringMatching(/^call_\w{32}$/),
      functionName: 'find_papers',
      isSuccess: true,
      result: 'Two papers on tides.',
      payload: { topic: 'tides' },
      graphApproved: true,
    });
  });

  test('a call that is out of order has graphApproved: false, and does not run', async () => {
    const execute = () => 'Cited.';
    const box = toolbox([
      findPapers,
      tool({ name: 'cite', description: '', input: {}, requires: ['find_papers'], execute }),
    ]);
    const calls = box.extractToolCalls(responseOf('openai', [{ name: 'cite' }]), 'openai');
    expect(calls).toMatchObject([{ name: 'cite', graphApproved: false }]);
    expect(await box.runTools(calls)).toMatchObject([{ isSuccess: false, graphApproved: false }]);

    await box.runTool('find_papers', { topic: 'tides' });
    expect(await box.runTools(calls)).toMatchObject([{ result: 'Cited.', graphApproved: true }]);
  });

  test('a result made by hand joins the history', () => {
    const box = toolbox();
    box.addToolCallResults([
      {
        functionName: 'tide_table',
        toolCallId: 'call-9',
        isSuccess: true,
        result: 'High at noon.',
        payload: { port: 'Brest' },
      },
    ]);
    const call = { id: 'call-9', type: 'function', function: { name: 'tide_table', arguments: '{"port":"Brest"}' } };
    expect(box.getMessages('openai')).toEqual([
      { role: 'assistant', content: null, tool_calls: [call] },
      { role: 'tool', tool_call_id: 'call-9', content: 'High at noon.' },
    ]);
  });

  test('calls are extracted from the SDK’s response, and the local ones are picked out and run', async ({ bench }) => {
    const body = responseOf('openai', [aboutTides, { name: 'elsewhere' }]);
    const reply = { raw: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    const provider = await bench.provider(() => reply, { validate: false });
    const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'mock-key' });
    const box = toolbox([findPapers]);

    const response = await client.chat.completions.create({
      model: 'mock-model',
      messages: [{ role: 'user', content: 'What is known about tides?' }],
      tools: box.getTools('openai'),
      tool_choice: 'auto',
    });
    const local = box.retrievePendingLocalToolCalls(extractToolCalls(response, 'openai'));

    demandAccepted('openai', provider.requests[0].body.tools);
    expect(local).toEqual([
      { id: 'call_7', name: 'find_papers', type: 'local', payload: { topic: 'tides' }, graphApproved: true },
    ]);
    expect(await box.runTools(local)).toMatchObject([{ toolCallId: 'call_7', result: 'Two papers on tides.' }]);
  });

  test.for(['openai', 'gemini-openai', 'openai-responses'] as const)(
    'a whole loop streams on %s',
    async (name, { bench }) => {
      const provider = await bench.provider(({ results }) =>
        results.length === 0 ? { thinking: 'Hm.', calls: [aboutTides] } : { text: `I found: ${results[0]}` },
      );
      const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'mock-key' });
      const common = { model: name === 'gemini-openai' ? 'gemini-3' : 'mock-model', stream: true } as const;
      const box = toolbox([findPapers]);
      box.addUserMessage('What is known about tides?');

      for (let step = 0; step < 2; step++) {
        const stream = await (name === 'openai-responses'
          ? client.responses.create({ ...common, tools: box.getTools(name), input: box.getMessages(name) })
          : client.chat.completions.create({ ...common, tools: box.getTools(name), messages: box.getMessages(name) }));
        const events = [];
        for await (const event of stream) events.push(event);
        box.addToolCallResults(await box.runTools(box.addReply(events, name)));
      }

      expect(provider.rejections).toEqual([]);
      expect(box.getMessages('openai').at(-1)).toMatchObject({
        role: 'assistant',
        content: 'I found: Two papers on tides.',
      });
    },
  );
});

const constant = (name: string, result: string) =>
  tool({ name, description: '', input: z.object({}), execute: () => result });

describe('lionagi', () => {
  test('tools are registered at first or later, and replaced only on request', async () => {
    const box = toolbox([constant('north', 'old'), constant('south', '')]);
    box.addLocalTools([constant('east', ''), constant('west', '')]);
    expect(() => box.addLocalTools([constant('up', ''), constant('north', 'new')])).toThrow(/"north".*update: true/);
    expect((await box.runTool('north')).result).toBe('old');

    box.addLocalTools([constant('north', 'new')], { update: true });

    expect([...box].map(({ name }) => name)).toEqual(['north', 'south', 'east', 'west']);
    expect((await box.runTool('north')).result).toBe('new');
  });
});

describe('Agent Chassis', () => {
  const multiply = tool({
    name: 'multiply',
    description: 'Multiply two whole numbers.',
    input: z.object({ x: z.int(), y: z.int() }),
    execute: ({ x, y }) => x * y,
  });

  test('a registered tool is listed, looked up, described and run alone', async () => {
    const registry = toolbox();
    registry.addLocalTools([multiply]);
    expect([...registry]).toEqual([multiply]);
    expect([registry.getTool('multiply'), registry.getTool('divide')]).toEqual([multiply, undefined]);
    expect(registry.getTools('openai')[0].function.parameters).toEqual({
      type: 'object',
      properties: { x: { type: 'integer' }, y: { type: 'integer' } },
      required: ['x', 'y'],
    });
    expect((await registry.runTool('multiply', { x: 6, y: 7 })).result).toBe('42');
  });

  test('a registry is an agent’s source of tools, and later runs see what is added to it', async ({ bench }) => {
    const registry = toolbox([multiply]);
    const script = [calling(['multiply', { x: 6, y: 7 }], ['find_papers', { topic: 'tides' }]), 'Done.'];
    await bench.host(testAgent({ script, tools: [registry] }));
    async function results(options = {}) {
      const run = await bench.pawl.start('tester', { input: 'Go.', ...options });
      await run.result();
      return (await resultsOf(run)).map(({ content }) => content);
    }

    expect(await results()).toEqual(['42', expect.stringContaining('no tool named')]);
    registry.addLocalTools([findPapers]);
    expect(await results()).toEqual(['42', 'Two papers on tides.']);
    expect(await results({ allowedTools: ['find_papers'] })).toEqual([
      expect.stringContaining('no tool named'),
      'Two papers on tides.',
    ]);
  });
});
