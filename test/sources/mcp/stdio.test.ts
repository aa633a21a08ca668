import { setImmediate } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { PING_MS } from '../../../src/sources/mcp/bounds.js';
import { eventually } from '../../support/eventually.js';
import { launch } from '../../support/processes.js';
import { isAlive, localServer, reach, STDIO, tempFile } from './support.js';

afterEach(() => vi.useRealTimers());

/** The shell stays, as the server's parent. */
const wrapped = (entry) => ({ ...entry, command: 'sh', args: ['-c', '"$0" "$1"; true', process.execPath, STDIO] });

test('one process serves all callers, through a banner and a flood on stderr', async () => {
  const { entry, pids } = localServer();
  const { call } = reach(entry);
  const results = await Promise.all([call('pid'), call('shout'), call('pid')]);
  expect(results).toEqual([`${pids()}`, 'heard', `${pids()}`]);
});

test('closing ends a wrapped server that ignores both the end of its input and SIGTERM', async () => {
  const { entry, pids } = localServer({ MODE: 'stubborn' });
  const { source } = reach(wrapped(entry));
  await source.open();
  expect(pids().map(isAlive)).toEqual([true]);
  await source.close();
  expect(pids().map(isAlive)).toEqual([false]);
});

test('closing ends a server that is still connecting', async () => {
  const { entry, pids } = localServer({ MODE: 'mute' });
  const { source, faults } = reach(entry);
  const listing = faults();
  await eventually(() => pids().length).toBe(1);
  await source.close();
  expect(pids().map(isAlive)).toEqual([false]);
  expect(await listing).toMatchObject([{ reason: expect.stringContaining('closed') }]);
});

test.each([
  ['runs out of work', ''],
  ['is killed', 'process.kill(process.pid, "SIGKILL");'],
])('a server does not outlive a process that %s', async (_, ending) => {
  const { entry, pids } = localServer({ MODE: 'stubborn' });
  const config = JSON.stringify({ mcpServers: { it: wrapped(entry) } });
  const code = `import { mcpTools } from 'pawl'; await mcpTools(${config}).open(); console.log('open'); ${ending}`;
  expect((await launch(process.execPath, ['--input-type=module', '-e', code]).exited).output).toBe('open\n');
  await eventually(() => pids().map(isAlive), 10_000).toEqual([false]);
});

test('a server that keeps crashing is explained by its stderr, and restarted ever more slowly', async () => {
  const { entry, pids } = localServer({ MODE: 'crash', API_TOKEN: 'hunter2' });
  const { faults } = reach(entry);
  // This also stops the clock. Only the first delay is sat out.
  for (const passedMs of [0, 0, 0, 500, 1000]) {
    vi.setSystemTime(Date.now() + passedMs);
    expect((await faults())[0].reason).toMatch(/exited with code 3\. .* The token \[redacted\] has expired\.$/);
  }
  expect((await faults())[0].reason).toMatch(/keeps stopping.*\[redacted\] has expired/);
  // Each try has two starts, since the probe may be what the first died of.
  expect(pids()).toHaveLength(10);
  vi.setSystemTime(Date.now() + 2000);
  await faults();
  expect(pids()).toHaveLength(12);
});

test.each([
  [{ command: 'pawl-no-such-command' }, 'The command "pawl-no-such-command" could not be started'],
  [{ command: 'pawl-no-such-command --token hunter2' }, 'The command "pawl-no-such-command …" could'],
  [{ command: 'pawl-no-such-command postgres://me:hunter2@db' }, 'The command "pawl-no-such-command …" could'],
  [{ command: 'API_KEY=hunter2 pawl-no-such-command' }, 'The command "API_KEY …" could'],
  [{ command: 'sh', cwd: '/pawl-no-such-folder' }, 'Correct "cwd"'],
  [{ command: 'sh', args: ['-c', 'echo Bad flag. >&2; exit 2'] }, 'Bad flag.'],
])('a server that cannot start is explained: %j', async (entry, reason) => {
  expect(await reach(entry).faults()).toMatchObject([{ reason: expect.stringContaining(reason) }]);
});

test('an oversized message costs the process, and the next call gets a new one', async () => {
  const { entry, pids } = localServer();
  const { failure, call } = reach(entry);
  expect(await failure('flood')).toMatchObject({ kind: 'unknown', message: expect.stringContaining('more than') });
  expect(await call('pid')).toBe(String(pids()[1]));
});

describe('after a call is given up', () => {
  /** A server that is connected, with the timers stopped. */
  async function connected(env?: Record<string, string>) {
    const { entry, pids } = localServer(env);
    const { find, names } = reach(entry);
    await names();
    const tools = { write: await find('write'), pid: await find('pid') };
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const send = (name: keyof typeof tools, signal = new AbortController().signal): Promise<string> =>
      tools[name].internals.execute({}, { signal }).catch(({ message }: Error) => message);
    async function abandon(): Promise<void> {
      const controller = new AbortController();
      const sent = send('write', controller.signal);
      await setImmediate();
      controller.abort();
      await sent;
    }
    return { pids, send, abandon };
  }

  test.each([{}, { REVISION: 'new' }])(
    'a server that has hung is ended, and the next call gets a new one: %j',
    async (env) => {
      const { pids, send, abandon } = await connected(env);
      process.kill(pids()[0], 'SIGSTOP');
      await abandon();
      const queued = send('pid');
      await vi.advanceTimersByTimeAsync(PING_MS);
      vi.useRealTimers();
      expect(await queued).toContain('has hung');
      // A stopped process would take the two seconds until SIGKILL.
      process.kill(pids()[0], 'SIGCONT');
      expect(await send('pid')).toBe(String(pids()[1]));
      await eventually(() => pids().map(isAlive), 10_000).toEqual([false, true]);
    },
  );

  test('a server that is blocked by an earlier call is left to finish it', async () => {
    const { pids, send, abandon } = await connected();
    process.kill(pids()[0], 'SIGSTOP');
    const earlier = send('pid');
    await abandon();
    await vi.advanceTimersByTimeAsync(2 * PING_MS);
    process.kill(pids()[0], 'SIGCONT');
    expect([await earlier, await send('pid')]).toEqual([`${pids()}`, `${pids()}`]);
  });

  test.each([{}, { MODE: 'pingless' }, { REVISION: 'new' }])('a server that still answers is kept: %j', async (env) => {
    const { pids, send, abandon } = await connected(env);
    await abandon();
    await send('pid');
    await vi.advanceTimersByTimeAsync(2 * PING_MS);
    expect(await send('pid')).toBe(String(pids()[0]));
  });
});

test('a call that could not be written to a dead server is known to be unsent', async () => {
  const { entry, pids } = localServer();
  const { names, failure } = reach(entry);
  await names();
  process.kill(pids()[0], 'SIGKILL');
  // Blocking keeps Node from learning of the exit before the call.
  while (isAlive(pids()[0]));
  expect((await failure('write')).kind).toBe('unsent');
});

test('secrets in arguments and in URLs are taken out of results, and mere settings are not', async () => {
  const { entry } = localServer({ DATABASE_URL: 'postgres://me:hunter2@db/shop', REPLICA: 'postgres://plain@db' });
  const args = [
    STDIO,
    '--api-key',
    'hunter3',
    '--token=hunter4',
    'Authorization: Bearer hunter5',
    '--max-tokens',
    '4096',
  ];
  const about = await reach({ ...entry, args }).call('about');
  expect(about).not.toContain('hunter');
  expect(about).toMatch(/me:\[redacted\]@db.*plain@db.*"--max-tokens","4096"/);
});

test('the SDK is not loaded until a server is used', async () => {
  const hook = 'export const load = (url, context, next) => (url.includes("modelcontextprotocol") ? 0 : next(url));';
  const code = `import { register } from 'node:module';
    register(${JSON.stringify(`file://${tempFile('hook.mjs', hook)}`)});
    const [server] = (await import('pawl')).mcpTools({ mcpServers: { it: { command: 'true' } } }).connectors;
    console.log('defined');
    await server.operations().catch(({ message }) => console.log(message.includes('hook')));`;
  expect((await launch(process.execPath, ['--input-type=module', '-e', code]).exited).stdout).toBe('defined\ntrue\n');
});
