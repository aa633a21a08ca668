import { askUser, mcpTools, ToolError } from '../../src/index.js';
import { ModelError } from '../../src/models/model.js';
import { scriptedModel } from '../../src/testing/index.js';
import { NEED, openAuth, openScene } from '../auth/support.js';
import { ask, chatOn, obedient, openChat } from '../conversations/support.js';
import { pageOf, pagesScript } from '../length/counting.js';
import { listen } from '../sources/mcp/support.js';
import { eventually } from '../support/eventually.js';
import { type Bench, calling, gate, pausesOf, spyTool, testAgent, untilAborted } from '../support/harness.js';
import { fakeConnector, fillers } from '../tools/connectors/fake.js';

const reset = () => Promise.reject(new Error('socket hang up'));
const gated = (approval = true) => [spyTool('pay', { approval })];

/** Each kind of run that the workflow can have. A scenario starts one, and does to it whatever it needs to end. */
export const SCENARIOS: Record<string, (benches: { bench: Bench; short: Bench }) => Promise<{ run; on?: Bench }>> = {
  async 'parallel-calls'({ bench }) {
    const tools = [
      spyTool('it'),
      spyTool('alone', { parallelSafe: false }),
      spyTool('wrong', { execute: () => Promise.reject(new ToolError('No.')) }),
      spyTool('broken', { attempts: 2, execute: reset }),
    ];
    const script = [calling('it', 'wrong', 'broken', 'alone', 'it', 'missing'), 'Done.'];
    return { run: await bench.start({ tools, script, toolConcurrency: 2 }) };
  },

  async 'sub-agents'({ bench }) {
    const helper = testAgent({ name: 'helper', tools: gated(), script: [calling('pay'), 'Paid.'] });
    const script = [calling(['helper', { input: 'One.' }], ['helper', { input: 'Two.' }]), 'Done.'];
    const run = await bench.start({ tools: [helper.asTool()], script }, { limits: { tokens: 1_000 } });
    const [approved, withdrawn] = await pausesOf(run, 2);
    await run.approve(approved.id);
    await bench.pawl.get(withdrawn.via.runId).cancel();
    return { run };
  },

  async 'sub-agent-itself'({ bench }) {
    const helper = testAgent({ name: 'helper', tools: gated(), script: [calling('pay', 'pay'), 'Paid.'] });
    const root = await bench.start({ tools: [helper.asTool()], script: [calling(['helper', { input: 'Pay.' }])] });
    const [{ id, via }] = await pausesOf(root, 2);
    const run = bench.pawl.get(via.runId);
    await root.approve(id);
    await pausesOf(run, 1);
    await root.cancel();
    return { run };
  },

  async 'sub-agent-with-hook'({ bench }) {
    const ended = gate();
    const helper = testAgent({ name: 'helper', script: ['Helped.'], onEvent: { finished: () => ended } });
    const run = await bench.start({
      tools: [helper.asTool()],
      script: [calling(['helper', { input: 'Go.' }]), 'Done.'],
    });
    await run.result().finally(ended.open);
    return { run };
  },

  async 'sub-agent-with-hook-itself'({ bench }) {
    const { run: root } = await SCENARIOS['sub-agent-with-hook']({ bench });
    const { events } = await bench.history(root);
    const [child] = events.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes ?? []);
    return { run: bench.pawl.get(child.workflowId) };
  },

  async 'started-by-temporal'({ bench }) {
    await bench.host(testAgent({ script: ['Done.'] }));
    const { taskQueue } = bench.settings;
    const args = [{ agent: 'tester', input: 'Go.' }];
    await bench.temporal.workflow.start('pawlAgent', { taskQueue, workflowId: taskQueue, args });
    return { run: bench.pawl.get(taskQueue) };
  },

  async approvals({ bench }) {
    const tools = gated({ allowRemember: true, authorize: ({ by }) => (by ? undefined : 'Say who you are.') });
    const script = [calling('pay', 'pay', 'pay', 'pay'), calling('pay'), 'Done.'];
    const onEvent = { paused() {}, resumed() {}, finished() {} };
    const run = await bench.start({ tools, script, onEvent, limits: { timeMs: 600_000 } });
    const [edited, denied, remembered] = await pausesOf(run, 4);
    await bench.temporal.workflow.getHandle(run.id).signal('approval', 'nonsense');
    await run.approve(edited.id);
    await run.approve(edited.id, { by: 'finance', input: { cents: 1 } });
    await run.deny(denied.id, { by: 'finance', reason: 'No.' });
    await run.approve(remembered.id, { by: 'finance', remember: true });
    return { run };
  },

  expiry: async ({ bench }) => ({
    run: await bench.start({ tools: gated({ expiresInMs: 200 }), script: [calling('pay'), 'Done.'] }),
  }),

  async 'unknown-outcomes'({ bench }) {
    const tools = [
      spyTool('asked', { atMostOnce: true, execute: reset }),
      spyTool('found', { atMostOnce: { lookUp: () => ({ result: 'Sent.' }) }, execute: reset }),
    ];
    const run = await bench.start({ tools, script: [calling('asked', 'found'), 'Done.'] });
    await run.submit((await pausesOf(run))[0].id, { result: 'Sent.', by: 'ops' });
    return { run };
  },

  async 'sign-in'({ bench }) {
    const tools = [['admin', { auth: { ...NEED, scopes: ['admin'] } }]];
    const { start, finish } = await openScene(bench, { tools, script: [calling('post', 'admin'), 'Done.'] });
    const run = await start();
    for (const { tool, url } of await pausesOf(run, 2))
      await finish(url, tool === 'admin' ? { error: 'access_denied' } : {});
    return { run };
  },

  async 'sign-in-before-turn'({ bench }) {
    const { auth, finish } = await openAuth(bench);
    const { url } = await listen((_, response) => response.writeHead(401).end());
    await bench.host(
      testAgent({ tools: [mcpTools({ mcpServers: { docs: { url, auth: NEED } } })], script: ['Done.'] }),
      { auth },
    );
    const run = await bench.pawl.start('tester', { input: 'Go.', user: 'u1' });
    await finish((await pausesOf(run))[0].url, { error: 'access_denied' });
    return { run };
  },

  async 'client-tools'({ bench }) {
    const brought = { name: 'locate', description: '', input: { type: 'object' } };
    const script = [calling(['ask_user', { question: 'Which?' }], 'locate'), 'Done.'];
    const run = await bench.start({ tools: [askUser()], script }, { tools: [brought] });
    for (const { id } of await pausesOf(run, 2)) await run.submit(id, { result: 'That one.' });
    return { run };
  },

  async 'connectors-behind-search'({ short }) {
    const down = fakeConnector('down', []);
    down.state.down = 'It is asleep.';
    const shop = fakeConnector('shop', [...fillers(120), 'refund'], { tools: { refund: { approval: true } } });
    const routed = (name) => calling(['call_tool', { name }]);
    const script = [
      calling(['search_tools', { query: 'refund' }]),
      ...fillers(3).map(routed),
      routed('refund'),
      'Done.',
    ];
    const run = await short.start({ tools: [shop, down], script });
    await run.approve((await pausesOf(run))[0].id);
    return { run, on: short };
  },

  async conversation({ short }) {
    const chat = await openChat(short, { tools: gated(), onEvent: { finished() {} } });
    const [first, dropped] = [await chat.send('call pay', { id: 'a', stream: true }), await chat.send('Never.')];
    await pausesOf(first);
    await first.send('Quickly.');
    await dropped.cancel();
    await first.cancel();
    await short.temporal.workflow.getHandle(chat.id).signal('message', { input: 'Mine.', user: 'stranger' });
    for (const id of 'abc') await ask(chat, id, { id, instructions: id });
    await chat.close();
    return { run: short.pawl.get(chat.id), on: short };
  },

  async 'conversation-with-unanswered-turns'({ bench }) {
    const script = (request) => {
      if (request.messages.at(-1).content === 'poison') throw new ModelError('model_rejected', 'No.');
      return obedient({ messages: request.messages.slice(-1) }).slice(0, 10);
    };
    await bench.host(testAgent({ script }));
    const chat = chatOn(bench);
    await ask(chat, 'poison');
    await ask(chat, '.'.repeat(1_100_000), { context: 1, tools: [{ name: 'a', description: '', input: { type: 7 } }] });
    await ask(chat, '.'.repeat(1_100_000));
    await bench.temporal.workflow.getHandle(chat.id).cancel();
    return { run: bench.pawl.get(chat.id) };
  },

  unattended: async ({ bench }) => ({
    run: await bench.start({ tools: gated(), script: [calling('pay'), 'Done.'] }, { unattended: true }),
  }),

  async 'state-and-requires'({ short }) {
    const count = spyTool('count', { state: { n: 0 }, requires: ['login'], execute: (_, { state }) => ++state.n });
    const script = [calling('count', 'login', 'count', 'count'), calling('count'), calling('count'), 'Done.'];
    return { run: await short.start({ tools: [spyTool('login'), count], script }), on: short };
  },

  async cancelled({ bench }) {
    const slow = spyTool('slow', { execute: untilAborted });
    const run = await bench.start({ tools: [slow, ...gated()], script: [calling('slow', 'pay')] });
    await eventually(() => slow.runs).toHaveLength(1);
    await run.cancel();
    return { run };
  },

  async deadline({ bench }) {
    const tools = [spyTool('slow', { execute: untilAborted })];
    return { run: await bench.start({ tools, script: [calling('slow')], limits: { timeMs: 2000 } }) };
  },

  'step-limit': async ({ bench }) => ({
    run: await bench.start({ tools: [spyTool('it')], script: () => calling('it'), limits: { steps: 1 } }),
  }),

  async budget({ bench }) {
    const script = () => ({ ...calling('it'), usage: { inputTokens: 9 } });
    return { run: await bench.start({ tools: [spyTool('it')], script, limits: { tokens: 5 } }) };
  },

  async 'missing-tool'({ bench }) {
    const taskQueue = `${bench.settings.taskQueue}-tools`;
    await bench.host(testAgent({ script: [] }), { taskQueue });
    const tools = [spyTool('it', { taskQueue, attempts: 1 })];
    return { run: await bench.start({ tools, script: [calling('it'), 'Done.'] }) };
  },

  async output({ bench }) {
    return { run: await bench.start({ output: { type: 'array' }, script: ['Soon.', '[1]'] }) };
  },

  failed: async ({ bench }) => ({ run: await bench.start({ script: [] }) }),

  async compaction({ bench }) {
    const overflows = [4];
    function script(request) {
      if (request.messages.length > overflows[0] && overflows.shift())
        throw new ModelError('context_overflow', 'Too long.');
      return pagesScript(8)(request);
    }
    const model = { ...scriptedModel(script), contextTokens: 1000 };
    return { run: await bench.start({ model, tools: [spyTool('read', { execute: pageOf(800) })] }) };
  },

  async rollover({ short }) {
    const tools = [
      spyTool('read', { execute: pageOf(20), approval: { allowRemember: true, when: ({ n }) => n % 4 === 1 } }),
    ];
    const run = await short.start({ tools, script: pagesScript(5), limits: { timeMs: 600_000 } });
    await run.approve((await pausesOf(run))[0].id, { remember: true });
    return { run, on: short };
  },

  async 'rollover-with-compaction'({ short }) {
    const tools = [spyTool('read', { execute: pageOf(99_000) })];
    const input = [1, 2, 3].map((n) => ({ role: n % 2 ? 'user' : 'assistant', content: '.'.repeat(410_000) }));
    return { run: await short.start({ tools, script: pagesScript(6) }, { input }), on: short };
  },

  async 'rollover-after-hook'({ short }) {
    const hook = gate();
    const read = spyTool('read', { approval: ({ n }) => n === 1 || n === 4, execute: pageOf(20) });
    const run = await short.start({ tools: [read], script: pagesScript(6), onEvent: { paused: () => hook } });
    for (const n of [1, 4]) {
      await eventually(() => run.pending()).toMatchObject([{ input: { n } }]);
      if (n === 4) hook.open();
      await run.approve((await run.pending())[0].id);
    }
    return { run, on: short };
  },

  async 'rollover-with-store'({ short }) {
    const { pawl } = await short.hostWithStore(
      testAgent({ tools: [spyTool('read', { execute: pageOf(20) })], script: pagesScript(4) }),
    );
    return { run: await pawl.start('tester', { input: 'Go.' }), on: short };
  },
};
