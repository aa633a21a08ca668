/** When and where a call may run: `requires`, `taskQueue`, and sources that change. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { openai, ToolError } from '../../src/index.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent, warningAbout } from '../support/harness.js';

const UNMET = 'This call did not run, because these tools must succeed first: login.';

test.concurrent('a call is refused until what it requires has succeeded, and waits for it within a reply', async ({
  bench,
}) => {
  const execute = ({ wrong }) => (wrong ? Promise.reject(new ToolError('Wrong.')) : sleep(300, 'In.'));
  const tools = [spyTool('login', { execute }), spyTool('read', { requires: ['login'] }), spyTool('other')];
  const script = [calling('read', ['login', { wrong: true }], 'read'), calling('login', 'read', 'other'), 'Done.'];
  const run = await bench.start({ tools, script });

  expect(await contentsOf(run)).toEqual([UNMET, 'Wrong.', UNMET, 'In.', 'read ok', 'other ok']);
  const started = (await eventsOf(run)).filter(({ type }) => type === 'tool_started').map(({ tool }) => tool);
  expect(started).toEqual(['login', 'login', 'other', 'read']);
});

test.concurrent('nobody is asked to approve a call that would be refused', async ({ bench }) => {
  const tools = [spyTool('login'), spyTool('pay', { requires: ['login'], approval: true })];
  expect(await contentsOf(await bench.start({ tools, script: [calling('pay'), 'Done.'] }))).toEqual([UNMET]);
});

test.concurrent.for([
  [{ a: ['logn'] }, 'tool "a" requires "logn", which is not one of its tools'],
  [{ a: ['b'], b: ['a'], c: [] }, 'these tools could never run: a, b'],
])('a worker does not start with a tool that could never run: %j', async ([graph, words], { bench }) => {
  const tools = Object.entries(graph).map(([name, requires]) => spyTool(name, { requires }));
  await expect(bench.host(testAgent({ tools, script: [] }))).rejects.toThrow(words);
});

test.concurrent('a tool with a task queue waits for that queue’s workers, which need no model key', async ({
  bench,
}) => {
  const taskQueue = `${bench.settings.taskQueue}-gpu`;
  const where = (_, { deps }) => deps;
  const lost = {
    atMostOnce: { lookUp: (_, { deps }) => ({ result: deps }) },
    execute: () => Promise.reject(new Error()),
  };
  const tools = [
    spyTool('near', { execute: where }),
    spyTool('far', { taskQueue, execute: where }),
    spyTool('lost', { taskQueue, ...lost }),
  ];
  await bench.host(testAgent({ tools, script: [calling('near', 'far', 'lost'), 'Done.'] }), { deps: 'main' });
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  const contents = contentsOf(run);

  expect((await warningAbout(run, 'PAWL_NO_WORKER')).message).toContain(`the task queue "${taskQueue}"`);
  await bench.host(testAgent({ tools, model: openai({ model: 'gpt-5.4' }) }), { taskQueue, deps: 'gpu' });
  expect(await contents).toEqual(['main', 'gpu', 'gpu']);
});

test.concurrent('a source is opened at start-up, and each run is offered what it holds then', async ({ bench }) => {
  const source = Object.assign([], { open: async () => void source.push(spyTool('first')) });
  await bench.host(testAgent({ tools: [source], script: ({ tools }) => tools.map(({ name }) => name).join() }));
  const offered = async () => (await (await bench.pawl.start('tester', { input: 'Go.' })).result()).text;

  expect(await offered()).toBe('first');
  source.push(spyTool('second'));
  expect(await offered()).toBe('first,second');
});

test.concurrent('a call that an earlier one has pushed over a cap waits for approval', async ({ bench }) => {
  const pay = spyTool('pay', { parallelSafe: false, approval: () => pay.runs.length > 0 });
  const run = await bench.start({ tools: [pay], script: [calling('pay', 'pay'), 'Done.'] });
  const [pause] = await pausesOf(run);

  expect(pay.runs).toHaveLength(1);
  await run.approve(pause.id);
  expect(await contentsOf(run)).toEqual(['pay ok', 'pay ok']);
});

test.concurrent('a call goes where its tool runs by the time that it is approved', async ({ bench }) => {
  const taskQueue = `${bench.settings.taskQueue}-gpu`;
  const source = [spyTool('far', { approval: true })];
  const agent = testAgent({ tools: [source], script: [calling('far'), 'Done.'] });
  await Promise.all([bench.host(agent, { deps: 'main' }), bench.host(agent, { taskQueue, deps: 'gpu' })]);
  const run = await bench.pawl.start(agent, { input: 'Go.' });
  const [pause] = await pausesOf(run);
  source[0] = spyTool('far', { approval: true, taskQueue, execute: (_, { deps }) => deps });
  await run.approve(pause.id);
  expect(await contentsOf(run)).toEqual(['gpu']);
});
