import { describe, expect } from 'vitest';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent } from '../../support/harness.js';
import { FORMATS } from '../../support/providers/index.js';
import { fakeConnector, fillers } from './fake.js';

const refund = {
  name: 'payments/refund',
  description: 'Refund a payment',
  schema: { type: 'object', properties: { cents: { type: 'integer' } }, required: ['cents'] },
};
const shop = (options = {}) => fakeConnector('shop', [...fillers(300), refund], options);
const routed = (name, input?) => ['call_tool', { name, input }];
const searching = (query) => ['search_tools', { query }];
const namesIn = (content) => JSON.parse(content).tools.map(({ name }) => name);

describe.concurrent.each(FORMATS)('%s', (format) => {
  test.concurrent('the model sees two fixed tools, and all else sees the real one', async ({ bench }) => {
    const replies = [
      calling(searching('refunding payments')),
      calling(routed(refund.name, { cents: 5 })),
      { text: 'Done.' },
    ];
    const provider = await bench.provider(({ step }) => ({ thinking: 'Hm.', ...replies[step] }));
    const connector = shop({ tools: { [refund.name]: { approval: true } } });
    const guarded = [];
    const beforeTool = ({ name }) => void guarded.push(name);
    const run = await bench.start({ tools: [connector], model: provider.model(format), beforeTool });

    const [pause] = await pausesOf(run);
    expect(pause).toMatchObject({ tool: refund.name, input: { cents: 5 } });
    await run.approve(pause.id, { input: { cents: 4 } });
    expect((await run.result()).summary.toolCalls).toEqual({ search_tools: 1, [refund.name]: 1 });
    expect(connector.state.calls).toEqual([[refund.name, { cents: 4 }]]);
    expect(new Set(guarded)).toEqual(new Set([refund.name]));
    expect(JSON.stringify([await eventsOf(run), await run.transcript()])).not.toContain('call_tool');
    expect(JSON.parse((await contentsOf(run))[0]).tools[0]).toEqual({
      name: refund.name,
      description: refund.description,
      input: refund.schema,
    });

    const offered = provider.requests.map(({ body }) => body.tools);
    expect(offered[0].map((tool) => tool.name ?? tool.function.name)).toEqual(['search_tools', 'call_tool']);
    expect(offered).toEqual([offered[0], offered[0], offered[0]]);
    expect(provider.requests[2].raw.match(/"name":"call_tool"/g)).toHaveLength(2);
    expect(provider.rejections).toEqual([]);
  });
});

test.concurrent('a tool that is not allowed is neither found nor run', async ({ bench }) => {
  const connector = shop();
  const script = [
    calling(searching('refund'), searching(refund.name), routed(refund.name, { cents: 1 }), [
      refund.name,
      { cents: 1 },
    ]),
    'Done.',
  ];
  const run = await bench.start({ tools: [connector], script }, { allowedTools: fillers(200) });
  const [byWord, byName, ...refusals] = await contentsOf(run);
  expect(byWord + byName).not.toContain('refund');
  expect(refusals).toEqual(Array(2).fill(expect.stringContaining('There is no tool named')));
  expect(connector.state.calls).toEqual([]);
});

test.concurrent('a few allowed tools of a large catalogue are offered whole', async ({ bench }) => {
  const script = ({ tools }) => tools.map(({ name }) => name).join();
  const run = await bench.start({ tools: [shop()], script }, { allowedTools: [refund.name] });
  expect((await run.result()).text).toBe(refund.name);
});

test.concurrent('large schemas bring on search too, and toolSearch decides outright', async ({ bench }) => {
  const wordy = fillers(3).map((name) => spyTool(name, { description: 'word '.repeat(15_000) }));
  const script = ({ tools }) => tools.map(({ name }) => name).join();
  const agents = [
    testAgent({ name: 'auto', tools: wordy, script }),
    testAgent({ name: 'never', tools: wordy, toolSearch: false, script }),
    testAgent({ name: 'always', tools: [spyTool('one')], toolSearch: true, script }),
  ];
  await bench.host(agents);
  const tools = [{ name: 'mine', description: '', input: {} }];
  const results = await Promise.all(
    agents.map(async (each) => (await bench.pawl.start(each, { input: 'Go.', tools })).result()),
  );
  expect(results.map(({ text }) => text)).toEqual([
    'search_tools,call_tool,mine',
    'filler_0,filler_1,filler_2,mine',
    'search_tools,call_tool,mine',
  ]);
});

test.concurrent('a turn keeps its list behind search, through rollovers, and the next sees the change', async ({
  short,
}) => {
  const connector = shop();
  function script({ step }) {
    connector.offer([...fillers(300), refund, { name: 'void', description: 'Refund by voiding' }]);
    if (step < 5) return calling(routed('filler_1'));
    return step === 5 ? calling(searching('refund'), routed('void')) : 'Done.';
  }
  const run = await short.start({ tools: [connector], script });
  const [found, called] = (await contentsOf(run)).slice(-2);
  expect((await short.executions(run)).length).toBeGreaterThan(1);
  expect(namesIn(found)).toEqual([refund.name]);
  expect(called).toContain('There is no tool named "void"');

  const [foundLater, calledLater] = (await contentsOf(await short.pawl.start('tester', { input: 'Go.' }))).slice(-2);
  expect(namesIn(foundLater).sort()).toEqual([refund.name, 'void']);
  expect(calledLater).toBe('shop/void');
});

test.concurrent('a call through call_tool runs only if it is sound', async ({ bench }) => {
  const calls = [
    routed(refund.name, '{"cents":1}'),
    [refund.name, { cents: 2 }],
    routed(refund.name, { cents: 'x' }),
    ['call_tool', { name: 'filler_0', cents: 3 }],
    routed(refund.name, '[1]'),
    routed('call_tool', { name: 'filler_0' }),
    ['call_tool', {}],
    ['search_tools', {}],
  ];
  const connector = shop();
  const run = await bench.start({ tools: [connector], script: [calling(...calls), 'Done.'] });
  expect(await contentsOf(run)).toEqual([
    ...Array(2).fill('shop/payments/refund'),
    'The arguments are not valid: cents: must be integer',
    ...Array(4).fill(expect.stringContaining('It takes nothing else.')),
    expect.stringContaining('"query" must be'),
  ]);
  expect(connector.state.calls).toHaveLength(2);
});

test.concurrent('a schema too large for a search comes whole when asked for by name', async ({ bench }) => {
  const properties = Object.fromEntries(fillers(2000).map((name) => [name, { type: 'string' }]));
  const connector = fakeConnector('big', [
    { name: 'huge', description: 'Make a report', schema: { type: 'object', properties } },
  ]);
  const script = [calling(searching('report'), searching('huge')), 'Done.'];
  const run = await bench.start({ tools: [connector], toolSearch: true, script });
  const [brief, whole] = (await contentsOf(run)).map((content) => JSON.parse(content).tools[0]);
  expect(brief).toEqual({ name: 'huge', description: 'Make a report', note: expect.stringContaining('its name') });
  expect(whole.input.properties).toEqual(properties);
});
