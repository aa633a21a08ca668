import { expect } from 'vitest';
import { isAlive, localServer } from '../sources/mcp/support.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/harness.js';
import { userProject } from './project.js';

const ECHO = `import { mcpTools, tool } from 'pawl';
  const echo = tool({
    name: 'echo',
    description: 'Repeat a phrase.',
    input: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    approval: ({ text }) => text === 'rude',
    execute: ({ text }) => text,
  });`;

async function projectWith(bench, mcpServers?) {
  const tools = mcpServers ? `echo, mcpTools(${JSON.stringify({ mcpServers })})` : 'echo';
  const config = `${ECHO} export const agents = [agent({ name: 'a', tools: [${tools}] })];`;
  const pawlCli = await userProject(bench, 'module', config);
  return (...args) => pawlCli('tools', ...args).exited;
}

test('pawl tools lists sources and policies, reports a broken server, and leaves no process', async ({ bench }) => {
  const server = localServer();
  const pawlTools = await projectWith(bench, { local: server.entry, bad: localServer({ MODE: 'crash' }).entry });

  const { code, stdout, output } = await pawlTools();

  expect(stdout).toMatch(/^echo +code +conditional +at most once +300 s$/m);
  expect(stdout).toMatch(/^pid +mcp:local +never +at most once/m);
  expect(output).toMatch(/Warning: .*"bad"/);
  expect(code).toBe(1);
  expect(server.pids().map(isAlive)).toEqual([false]);
});

test('pawl tools searches, shows and calls', async ({ bench }) => {
  const server = localServer();
  const pawlTools = await projectWith(bench, { local: server.entry });

  const [found, shown] = await Promise.all([pawlTools('--search', 'repeating', '--json'), pawlTools('--show', 'echo')]);
  expect(JSON.parse(found.stdout)).toMatchObject([{ name: 'echo' }]);
  expect(JSON.parse(shown.stdout).input.required).toEqual(['text']);
  expect(await pawlTools('--call', 'pid')).toMatchObject({ code: 0, stdout: `${server.pids().at(-1)}\n` });
});

test.concurrent.for([
  [['--input', '{"text":"\\u001b[2J"}'], 0, /^\\u001b\[2J\n$/],
  [['--input', '{"text":"rude"}'], 1, /add --approve/],
  [['--input', '{"text":"rude"}', '--approve'], 0, /^rude\n$/],
  [[], 1, /text/],
  [['--input', '{text'], 2, /--input.*It is not JSON/],
  [['--input', '[]'], 2, /--input.*It must be a JSON object/],
])('pawl tools --call echo %j', async ([args, code, output], { bench }) => {
  const pawlTools = await projectWith(bench);
  expect(await pawlTools('--call', 'echo', ...args)).toMatchObject({ code, output: expect.stringMatching(output) });
});

test.concurrent('what a config or a tool logs stays out of the JSON of pawl tools', async ({ bench }) => {
  const config = `import { tool } from 'pawl';
    console.log('Loading');
    const execute = (_, { context }) => (console.log('Calling'), { context });
    const noisy = tool({ name: 'noisy', description: 'Logs.', input: { type: 'object' }, execute });
    export const agents = [agent({ name: 'a', tools: [noisy] })];`;
  const pawlCli = await userProject(bench, 'module', config);

  const { stdout, output } = await pawlCli('tools', '--call', 'noisy', '--context', 'null', '--json').exited;

  expect(JSON.parse(stdout)).toEqual({ content: '{"context":null}', isError: false });
  expect(output).toContain('Loading\nCalling\n');
});

test('Ctrl-C ends pawl tools while a server is starting, and leaves no process', async ({ bench }) => {
  const server = localServer({ MODE: 'mute' });
  const tools = `mcpTools(${JSON.stringify({ mcpServers: { mute: server.entry } })})`;
  const config = `import { mcpTools } from 'pawl'; export const agents = [agent({ name: 'a', tools: [${tools}] })];`;
  const cli = (await userProject(bench, 'module', config))('tools');
  await eventually(server.pids).toHaveLength(1);

  cli.child.kill('SIGINT');

  expect(await cli.exited).toMatchObject({ code: 1, output: 'pawl: Interrupted.\n' });
  expect(server.pids().map(isAlive)).toEqual([false]);
});
