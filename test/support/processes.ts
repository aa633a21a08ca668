import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { eventually } from './eventually.js';

/** Starts a real process in a group of its own, so that `end` reaches all that it has started. */
export function launch(command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command, args, {
    ...options,
    env: { ...process.env, ...options.env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const text = { stdout: '', output: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    text.stdout += chunk;
    text.output += chunk;
  });
  child.stderr.setEncoding('utf8').on('data', (chunk) => {
    text.output += chunk;
  });
  const exited = once(child, 'close').then(([code]) => ({ code, ...text }));
  return {
    child,
    exited,
    async printed(pattern: RegExp) {
      await eventually(() => text.output).toMatch(pattern);
      return pattern.exec(text.output);
    },
    /** Signals the whole group, as a terminal does. */
    end(signal: NodeJS.Signals = 'SIGKILL') {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
      return exited;
    },
  };
}

/** Runs a TypeScript file in one process. */
export function launchScript(path: string, options?: SpawnOptions) {
  return launch(process.execPath, ['--import', 'tsx', path], options);
}
