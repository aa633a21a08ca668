import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { beforeAll, inject } from 'vitest';
import { quote } from '../../src/cli/hints.js';
import { connect, type Pawl } from '../../src/client/index.js';
import { startWorker } from '../../src/worker/index.js';
import { eventually } from '../support/eventually.js';
import type { Bench } from '../support/harness.js';
import { launch } from '../support/processes.js';

export const CLI = resolve('dist/cli/main.js');

/** One worker for all of a file's tests, as starting one takes longer than most of them. */
export function hostForFile(agents) {
  const hosted: { taskQueue: string; client?: Pawl } = { taskQueue: `test-${randomUUID()}` };
  beforeAll(async () => {
    const settings = { address: inject('address'), taskQueue: hosted.taskQueue };
    const worker = await startWorker({ ...settings, agents, temporal: { shutdownGraceTime: 1 } });
    hosted.client = await connect(settings);
    return () => Promise.all([worker.shutdown(), hosted.client.close()]);
  });
  return hosted;
}

/** The command line in a folder with no config, aimed at the bench's server. */
export async function commandLine(bench: Bench, { taskQueue }: { taskQueue: string } = bench.settings) {
  const cwd = await bench.tempDir();
  const env = { TEMPORAL_ADDRESS: bench.settings.address, NO_COLOR: '1', npm_command: '' };
  const wordsOf = (command, ...args) => [process.execPath, CLI, command, '--task-queue', taskQueue, ...args];

  /** Runs a shell's script in which `"$@"` is the command. */
  function inShell(script: string, ...args: string[]) {
    const cli = launch('sh', ['-c', script, 'sh', ...wordsOf(...args)], { cwd, env });
    bench.cleanups.push(cli.end);
    return cli;
  }
  const start = (...args: string[]) => inShell('exec "$@"', ...args);

  /** Runs the command on a pseudo-terminal, through util-linux's `script`. */
  function onTerminal(...args: string[]) {
    const child = spawn(
      'script',
      [
        '-qefc',
        `exec ${wordsOf(...args)
          .map(quote)
          .join(' ')}`,
        '/dev/null',
      ],
      {
        cwd,
        env: { ...process.env, ...env, SHELL: '/bin/sh', TERM: 'xterm' },
      },
    );
    bench.cleanups.push(() => child.kill('SIGKILL'));
    let [raw, seen] = ['', 0];
    child.stdout.setEncoding('utf8').on('data', (chunk) => {
      raw += chunk;
    });
    const screen = () => stripVTControlCharacters(raw).replaceAll('\r', '');
    return {
      exited: once(child, 'close').then(([code]) => ({ code, raw, screen: screen() })),
      /** Waits for text that follows whatever was waited for before, and then presses the keys. */
      async at(text: string, keys = '') {
        await eventually(() => screen().slice(seen)).toContain(text);
        seen = screen().indexOf(text, seen) + text.length;
        child.stdin.write(keys);
      },
    };
  }

  async function json(...args: string[]) {
    const { code, stdout } = await start(...args, '--json').exited;
    return { code, json: JSON.parse(stdout) };
  }

  return { cwd, start, inShell, onTerminal, json, pawl: (...args: string[]) => start(...args).exited };
}
