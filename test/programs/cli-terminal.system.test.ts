import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { NO_USAGE } from '../../src/core/usage.js';
import { askUser } from '../../src/index.js';
import { calling, contentsOf, gate, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { lacks } from '../support/needs.js';
import { commandLine, hostForFile } from './command-line.js';

const hasScript = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout?.includes('util-linux');
const [CTRL_C, CTRL_D, CTRL_U] = ['\u0003', '\u0004', '\u0015'];

const seen = gate();
let attempts = 0;

/** Its first attempt breaks off once its text has been seen. */
async function reply(_request, { onText }) {
  if (attempts++ > 0) return { text: 'Second try.', calls: [], stop: 'done', usage: NO_USAGE };
  onText('First\u001b[2J');
  await seen;
  throw new Error('The connection was lost.');
}

const authorize = ({ input }) => (input.n > 100 ? 'Too much.' : undefined);
const payment = calling(['pay', { n: 1 }]);
const hosted = hostForFile([
  testAgent({ name: 'writer', model: { name: 'halting', reply } }),
  testAgent({
    name: 'payer',
    script: [payment, payment, payment, calling(['ask_user', { question: 'More?' }]), 'Done.'],
    tools: [spyTool('pay', { approval: { authorize }, execute: ({ n }) => `Paid ${n}.` }), askUser()],
  }),
]);

describe.skipIf(lacks(hasScript, 'Install util-linux, for "script".')).concurrent('pawl run on a terminal', () => {
  test('shows text before the reply has ended, and says when it starts again', async ({ bench }) => {
    const { onTerminal } = await commandLine(bench, hosted);

    const terminal = onTerminal('run', 'writer', 'Go.');
    await terminal.at('First');
    seen.open();

    const { code, screen } = await terminal.exited;
    expect(screen).toMatch(/First\\u001b\[2J.*\n· That reply was cut off.*\nSecond try\.\ncompleted/s);
    expect(code).toBe(0);
  });

  test('asks at each pause, again after a bad edit, and ignores what was typed ahead', async ({ bench }) => {
    const { onTerminal } = await commandLine(bench, hosted);
    const id = randomUUID();

    const terminal = onTerminal('run', 'payer', 'Go.', '--id', id);
    await terminal.at('', 'y\ry');
    await terminal.at('Approve?', 'e\r');
    await terminal.at('with: {"n":1}', '}\r');
    await terminal.at('not JSON');
    await terminal.at('Approve?', 'e\r');
    await terminal.at('with: {"n":1}', `${CTRL_U}{"n":500}\r`);
    await terminal.at('Too much.');
    await terminal.at('Approve?', 'e\r');
    await terminal.at('with: {"n":1}', `${CTRL_U}{"n":5}\r`);
    await terminal.at('Approve?', 'n\r');
    await terminal.at('Reason', 'Once is enough.\r');
    await terminal.at('Approve?', 'Yes\r');
    await terminal.at('Your answer', 'No more.\r');

    expect((await terminal.exited).code).toBe(0);
    expect(await contentsOf(bench.pawl.get(id))).toEqual([
      expect.stringContaining('Paid 5.'),
      expect.stringContaining('Once is enough.'),
      'Paid 1.',
      'No more.',
    ]);
  });

  test.for([
    ['Ctrl-C', CTRL_C, 130, 'The run goes on'],
    ['Ctrl-D', CTRL_D, 4, 'pawl approve'],
  ])('withdraws a question that someone else answers, and %s leaves the next open', async (row, { bench }) => {
    const [, key, code, words] = row;
    const { onTerminal } = await commandLine(bench, hosted);
    const run = bench.pawl.get(randomUUID());

    const terminal = onTerminal('run', 'payer', 'Go.', '--id', run.id);
    await terminal.at('Approve?');
    await run.approve((await pausesOf(run))[0].id, { by: 'finance' });
    await terminal.at('approved by finance');
    await terminal.at('Approve?', key);

    expect(await terminal.exited).toMatchObject({ code, screen: expect.stringContaining(words) });
    expect(await run.pending()).toHaveLength(1);
  });
});
