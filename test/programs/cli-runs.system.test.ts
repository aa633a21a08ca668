import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { askUser } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/index.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { commandLine, hostForFile } from './command-line.js';
import { userProject } from './project.js';

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
/** Sets the title, clears the screen in two ways, and reverses the text. */
const HOSTILE = '\u001b]0;title\u0007\u001b[2J\u009b2J\u202e';
const OBEYED = /[^\P{Cc}\n]|\u202e/u;

const LONG = { note: 'x'.repeat(5_000) };

const pay = spyTool('pay', { approval: { allowRemember: true }, execute: (input) => input });
const whoami = spyTool('whoami', { execute: (_, { user, tenant, context }) => ({ user, tenant, context }) });
const reporting = scriptedModel(
  ({ step, tools, messages }) =>
    step === 1 ? calling('whoami', 'pay') : `${tools.map(({ name }) => name)} ${messages.at(-2).content}`,
  { name: 'reporting' },
);
const SCRIPTS = {
  counter: ({ messages }) => `Reply to ${messages.length}.`,
  greeter: [{ text: 'No.', stop: 'refused' }],
  hostile: [calling(['pay', { to: `a\u200b${HOSTILE}` }]), `Paid.${HOSTILE}`],
  twice: [calling(['pay', { n: 1 }], ['pay', { n: 2 }]), 'Done.'],
  asker: [calling('pay'), calling('pay'), calling(['ask_user', { question: 'More?' }]), 'Done.'],
  payer: [{ ...calling(['pay', LONG]), usage: { inputTokens: 7 } }],
  talker: [{ ...calling('pay'), text: 'A line.\n'.repeat(20_000) }],
};
const tools = [whoami, pay, askUser()];
const hosted = hostForFile([
  testAgent({ model: [scriptedModel(['No.']), reporting], tools }),
  ...Object.entries(SCRIPTS).map(([name, script]) => testAgent({ name, script, tools })),
]);

describe.concurrent('pawl run', () => {
  test('passes its flags on, and prints only the answer on standard output', async ({ bench }) => {
    const { pawl } = await commandLine(bench, hosted);

    const { code, stdout, output } = await pawl(
      ...['run', 'tester', 'Go.', '--user', 'u1', '--tenant', 'acme', '--context', '{"plan":2}'],
      ...['--allowed-tools', 'whoami, pay', '--model', 'reporting', '--unattended'],
    );

    expect(stdout).toBe('whoami,pay {"user":"u1","tenant":"acme","context":{"plan":2}}\n');
    expect(output).toMatch(/✗ pay.*completed: 2 steps, 2 calls/s);
    expect(code).toBe(0);
  });

  test('a context of null stays null', async ({ bench }) => {
    const { pawl } = await commandLine(bench, hosted);

    const { stdout } = await pawl('run', 'tester', 'Go.', '--context', 'null', '--model', 'reporting', '--unattended');

    expect(stdout).toContain('{"context":null}');
  });

  test('sends standard input and attachments to a conversation', async ({ bench }) => {
    const { cwd, inShell, json } = await commandLine(bench, hosted);
    const id = randomUUID();
    writeFileSync(join(cwd, 'misnamed.jpg'), PNG);
    writeFileSync(join(cwd, 'request.txt'), '\ufeffCafé?\r\n', 'utf16le');

    await inShell('"$@" <request.txt', 'run', 'counter', '--conversation', id, '--attach', 'misnamed.jpg').exited;
    const next = await json('run', 'counter', 'More.', '--conversation', id, '--id', 'm2');

    expect(next).toMatchObject({ code: 0, json: { created: true, status: 'completed', text: 'Reply to 3.' } });
    expect((await bench.pawl.get(id).transcript())[0]).toEqual({
      role: 'user',
      content: 'Café?',
      attachments: [{ mediaType: 'image/png', data: PNG.toString('base64'), name: 'misnamed.jpg' }],
    });
    expect((await json('show', next.json.id)).json).toMatchObject({ kind: 'turn', status: 'completed' });
  });

  test('takes the agent and server from a config, whose logging stays out of the JSON', async ({ bench }) => {
    const settings = { ...bench.settings, taskQueue: hosted.taskQueue };
    const config = `console.log('Loading'); export default { agents: [greeter], ...${JSON.stringify(settings)} };`;
    const pawlCli = await userProject(bench, 'module', config);
    const nowhere = `127.0.0.1:${await freePort()}`;

    const [found, lost] = await Promise.all([
      pawlCli('run', 'Hi.', '--json').exited,
      pawlCli('run', 'Hi.', '--address', nowhere).exited,
    ]);

    expect([found.code, JSON.parse(found.stdout).status]).toEqual([3, 'refused']);
    expect(lost).toMatchObject({ code: 6, output: expect.stringMatching(`${nowhere}.*"pawl dev"`) });
  });

  test('says what to start if there is no worker, and Ctrl-C leaves the run going', async ({ bench }) => {
    const { start } = await commandLine(bench);
    const id = randomUUID();
    const cli = start('run', 'tester', 'Go.', '--id', id);
    await cli.printed(/^Warning: .* no worker .*"pawl worker"/m);

    expect(await cli.end('SIGINT')).toMatchObject({ code: 130, output: expect.stringContaining(`pawl cancel ${id}`) });
    const { events } = await bench.history(bench.pawl.get(id));
    expect(events.filter((event) => event.workflowExecutionCancelRequestedEventAttributes)).toEqual([]);
  });

  test('ends at a pause with a command that answers it, and lets no control character out', async ({ bench }) => {
    const { pawl, inShell } = await commandLine(bench, hosted);
    const args = ['hostile', HOSTILE, '--id', "-it's $mine", '--tenant', randomUUID()];

    const paused = await pawl('run', ...args);
    expect(paused).toMatchObject({ code: 4, stdout: '', output: expect.stringContaining('"to": "a\\u200b\\u001b]') });

    const [, hint] = /^ {2}pawl (approve .*)/m.exec(paused.output);
    expect((await inShell(`"$1" "$2" ${hint}`, 'approve').exited).code).toBe(0);

    const again = await pawl('run', ...args);
    const shown = await pawl('show', ...args.slice(-2), '--', args[3]);
    expect(again).toMatchObject({ code: 0, output: expect.stringContaining('already exists') });
    expect(shown.stdout).toMatch(/^status +completed$.*pay approved by.*Paid\.\\u001b/ms);
    expect(paused.output + again.output + shown.output).not.toMatch(OBEYED);
  });

  test.for([
    [['run', 'tester', 'Go.', '--context', '{\u001b'], 'It is not JSON'],
    [['runs', '--after', 'nonsense'], 'of an earlier page'],
    [['submit', 'id', '--result', 'a', '--error', 'b'], 'exactly one of'],
  ])('%j is a usage error', async ([args, message], { bench }) => {
    const { code, stdout, output } = await (await commandLine(bench, hosted)).pawl(...args);

    expect([code, stdout, output]).toEqual([2, '', expect.stringContaining(message)]);
    expect(output).not.toMatch(OBEYED);
  });
});

describe.concurrent('answers', () => {
  test('a pause must be named among several, and only its first answer counts', async ({ bench }) => {
    const { pawl, json } = await commandLine(bench, hosted);
    const run = await hosted.client.start('twice', { input: 'Go.' });
    const [first, second] = await pausesOf(run, 2);

    expect(await pawl('approve', run.id)).toMatchObject({ code: 2, output: expect.stringContaining(second.id) });
    expect(await json('approve', run.id, first.id, '--input', '{"n":9}')).toEqual({
      code: 0,
      json: { id: run.id, pauseId: first.id, outcome: 'accepted', by: userInfo().username },
    });
    expect(await pawl('deny', run.id, first.id)).toMatchObject({ code: 5, output: expect.stringContaining('already') });
    expect((await pawl('deny', run.id, '--reason', 'Twice.', '--by', 'finance')).code).toBe(0);

    expect(await contentsOf(run)).toEqual([expect.stringContaining('{"n":9}'), expect.stringContaining('Twice.')]);
  });

  test('--remember settles later calls, submit answers a question, and --wait sees it through', async ({ bench }) => {
    const { pawl, start } = await commandLine(bench, hosted);
    const id = randomUUID();
    const waiting = start('run', 'asker', 'Go.', '--id', id, '--wait');

    await waiting.printed(/pawl approve/);
    await pawl('approve', id, '--remember');
    await waiting.printed(/pawl submit/);
    await pawl('submit', id, '--result-json', '{"more":false}');

    expect(await waiting.exited).toMatchObject({ code: 0, stdout: 'Done.\n' });
    expect(await contentsOf(bench.pawl.get(id))).toEqual(['{}', '{}', '{"more":false}']);
  });
});

describe.concurrent('looking at runs', () => {
  test('runs lists what is waiting, in pages', async ({ bench }) => {
    const { pawl, json } = await commandLine(bench, hosted);
    const tenant = randomUUID();
    const client = hosted.client.tenant(tenant);
    for (const id of ['a', 'b\nc']) await client.start('payer', { id, input: 'Pay.' });
    await eventually(async () => (await client.list({ waiting: true })).runs.length).toBe(2);
    const filters = ['--tenant', tenant, '--waiting', '--limit', '1'];

    const first = await pawl('runs', ...filters);
    const second = await json('runs', ...filters, /--after=\S+/.exec(first.output)[0]);

    expect(first.stdout).toMatch(/^ID +AGENT.*\nb\\u000ac +payer +waiting: pay +[\d-]+ [\d:]+ +Pay\.\n$/);
    expect(second.json.runs).toMatchObject([{ id: 'a', pauses: [{ tool: 'pay' }] }]);
  });

  test('show gives a detached run’s pauses and usage, and follows it until it is cancelled', async ({ bench }) => {
    const { pawl, json, start } = await commandLine(bench, hosted);
    const id = (await pawl('run', 'payer', 'Go.', '--detach')).stdout.trim();
    const following = start('show', id, '--follow', '--json');
    await following.printed(/"paused"/);

    const [shown, asJson] = await Promise.all([pawl('show', id), json('show', id)]);
    expect(shown.stdout).toContain(`"note": "${LONG.note}"`);
    expect(asJson.json).toMatchObject({ status: 'waiting', usage: { inputTokens: 7 }, pending: [{ input: LONG }] });
    expect((await json('cancel', id)).json).toEqual({ id, requested: true, status: 'waiting' });

    const { code, stdout } = await following.exited;
    const lines = stdout.trim().split('\n');
    expect([code, lines.map((line) => JSON.parse(line))]).toEqual([3, await eventsOf(bench.pawl.get(id))]);
  });

  test('a closed pipe ends a command that follows, quietly', async ({ bench }) => {
    const { inShell } = await commandLine(bench, hosted);
    const run = await hosted.client.start('talker', { input: 'Go.' });

    const { output } = await inShell('("$@"; echo "exit $?" >&2) | head -n 1', 'show', run.id, '--follow').exited;

    expect(output).toMatch(/^run +\S+\nexit 141\n$/);
  });
});
