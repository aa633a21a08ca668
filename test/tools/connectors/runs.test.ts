import { expect } from 'vitest';
import { NoEffectError } from '../../../src/index.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent } from '../../support/harness.js';
import { fakeConnector } from './fake.js';

/** Calls every tool that it is offered, and answers with their names. */
const callAll = ({ tools, step }) =>
  step === 1 ? calling(...tools.map(({ name }) => name)) : tools.map(({ name }) => name).join(' ');

test.concurrent('names stay bare unless two collide, and each reaches its own tool', async ({ bench }) => {
  const tools = [
    fakeConnector('a', ['search-a', 'search_a', 'own', 'call_tool', 'two words']),
    fakeConnector('b', ['search_a', 'a_search_a']),
    fakeConnector('b', ['search_a']),
    spyTool('own'),
  ];
  const run = await bench.start({ tools, script: callAll });
  expect((await run.result()).text).toMatch(
    /^own search-a a_search_a_\w{8} a_own a_call_tool two_words_\w{8} b_search_a a_search_a b_2_search_a$/,
  );
  expect((await contentsOf(run)).join()).toBe(
    'own ok,a/search-a,a/search_a,a/own,a/call_tool,a/two words,b/search_a,b/a_search_a,b/search_a',
  );
  expect(tools[2].state.calls).toHaveLength(1);
});

test.concurrent('a broken server or tool leaves the others working, and the events say so', async ({ bench }) => {
  const down = fakeConnector('down', ['lost']);
  down.state.down = 'It exited with code 1.';
  const half = fakeConnector('half', ['fine', { name: 'odd', schema: { type: 'string' } }]);
  const run = await bench.start({ tools: [down, half], script: callAll }, { allowedTools: ['fine', 'odd', 'lost'] });
  expect(await contentsOf(run)).toEqual(['half/fine']);
  expect((await eventsOf(run)).filter(({ type }) => type === 'tools_unavailable')).toMatchObject([
    { connector: 'down', reason: 'It exited with code 1.' },
    { connector: 'half', tool: 'odd', reason: expect.stringContaining('must describe an object') },
  ]);
});

test.concurrent('a call goes to the server that had its name when the turn began', async ({ bench }) => {
  const [late, early] = [fakeConnector('late', ['pay']), fakeConnector('early', ['pay'], { approval: true })];
  late.state.down = 'Not yet.';
  const agent = testAgent({ tools: [late, early], script: [calling('pay'), calling('pay', 'late_pay'), 'Done.'] });
  const worker = await bench.host(agent);
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  const [first] = await pausesOf(run);
  await worker.shutdown();
  late.state.down = undefined;
  await bench.host(agent);
  await run.approve(first.id);
  await run.approve((await pausesOf(run))[0].id);
  expect(await contentsOf(run)).toEqual([
    'early/pay',
    'early/pay',
    expect.stringContaining('no tool named "late_pay"'),
  ]);
  expect(late.state.calls).toEqual([]);
});

test.concurrent('an approval waits out its server’s outage', async ({ bench }) => {
  const bank = fakeConnector('bank', ['pay'], { approval: true });
  const run = await bench.start({ tools: [bank], script: [calling('pay'), 'Done.'] });
  const [pause] = await pausesOf(run);
  bank.state.down = 'It is restarting.';
  expect(await run.approve(pause.id)).toMatchObject({ outcome: 'queued' });
  bank.state.down = undefined;
  expect(await contentsOf(run)).toEqual(['bank/pay']);
});

test.concurrent('allowedTools takes the qualified name even while nothing collides', async ({ bench }) => {
  const run = await bench.start(
    { tools: [fakeConnector('a', ['x', 'y'])], script: callAll },
    { allowedTools: ['a_x'] },
  );
  expect(await contentsOf(run)).toEqual(['a/x']);
});

test.concurrent('each user gets a list of their own', async ({ bench }) => {
  const crm = fakeConnector('crm', ({ user, context }) => [`${user}_${context.plan}`], { isPersonal: true });
  await bench.host(testAgent({ tools: [crm], script: callAll }));
  const start = (user, plan) => bench.pawl.start('tester', { input: 'Go.', user, context: { plan } }).then(contentsOf);
  expect(await Promise.all([start('u1', 'free'), start('u2', 'paid')])).toEqual([['crm/u1_free'], ['crm/u2_paid']]);
  expect([...crm]).toEqual([]);
});

test.concurrent('a call that is not idempotent is tried again only if it was never sent', async ({ bench }) => {
  const faults = [new NoEffectError('Refused.'), new Error('Reset.')];
  const pay = { name: 'pay', effects: 'unknown', call: () => Promise.reject(faults.shift()) };
  const run = await bench.start({
    tools: [fakeConnector('bank', [pay], { attempts: 5 })],
    script: [calling('pay'), 'Done.'],
  });
  expect(await pausesOf(run)).toMatchObject([{ kind: 'unknown_outcome', reason: 'Reset.' }]);
});

test.concurrent('a connector that two workers share closes with the last, as does one that only lends a tool', async ({
  bench,
}) => {
  const shared = fakeConnector('shared', ['x']);
  const first = await bench.host(testAgent({ tools: [shared], script: [] }));
  const second = await bench.host(testAgent({ tools: await shared.operations(), script: [] }));
  await first.shutdown();
  expect(shared.state.closes).toBe(0);
  await second.shutdown();
  expect(shared.state.closes).toBe(1);
});

test.concurrent.for([
  [{ tools: { pya: { approval: true } } }, '"tools" names "pya". Correct it to one of: pay'],
  [{ pin: { acount: 'A' } }, '"pin" names "acount"'],
  [{ tools: { pay: { attempts: 2 } } }, 'add "idempotent: true"'],
  [{ tools: { pay: { name: 'list' } } }, 'two of its tools are named "list"'],
])('a worker refuses %j, and closes what it opened', async ([options, message], { bench }) => {
  const schema = { properties: { account: {} } };
  const bank = fakeConnector('bank', [{ name: 'pay', effects: 'unknown', schema }, 'list'], options);
  const other = fakeConnector('other', []);
  await expect(bench.host(testAgent({ tools: [bank, other], script: [] }))).rejects.toThrow(message);
  expect([bank.state.closes, other.state.closes]).toEqual([1, 1]);
});
