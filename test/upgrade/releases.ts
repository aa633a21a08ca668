/** The processes of one release: a worker and a client, in a copy of `app` that has the release installed. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { launch } from '../support/processes.js';

const RUN_METHODS = ['result', 'transcript', 'pending', 'approve', 'deny', 'cancel', 'events'];

/** `release` names it in the ledger, and `packagePath` is a built checkout. */
export async function install({ release, packagePath }, { dir, settings, cleanups }) {
  const cwd = join(dir, release);
  await cp('test/upgrade/app', cwd, { recursive: true });
  await mkdir(join(cwd, 'node_modules'));
  await symlink(packagePath, join(cwd, 'node_modules/pawl'));
  await symlink(join(packagePath, 'node_modules/zod'), join(cwd, 'node_modules/zod'));
  const options = { cwd, env: { ...process.env, UPGRADE_SETTINGS: JSON.stringify({ ...settings, release }) } };
  return { startWorker: () => startWorker(options, cleanups), connect: () => connect(options, cleanups) };
}

async function startWorker(options, cleanups) {
  const worker = launch(process.execPath, ['worker.mjs'], options);
  cleanups.push(() => worker.end());
  await worker.printed(/^polling$/m);
  return worker;
}

/** Gives as much of `Pawl` as the tests use. Each method is called in the client's own process. */
async function connect(options, cleanups) {
  const child = fork('client.mjs', { ...options, execArgv: [] });
  const exited = once(child, 'exit');
  const close = () => child.kill() && exited;
  cleanups.push(close);
  const unlessExited = (promise) =>
    Promise.race([promise, exited.then(() => Promise.reject(new Error('The client’s process has exited.')))]);
  await unlessExited(once(child, 'message'));

  const replies = [];
  child.on('message', (reply) => replies[reply.id](reply));
  async function ask(...chain) {
    const replied = new Promise((resolve) => child.send({ id: replies.push(resolve) - 1, chain }));
    const { value, error } = await unlessExited(replied);
    if (error) throw new Error(error);
    return value;
  }

  function get(id) {
    const methods = RUN_METHODS.map((name) => [name, (...args) => ask(['get', id], [name, ...args])]);
    return { id, ...Object.fromEntries(methods) };
  }

  return {
    get,
    start: async (...args) => get((await ask(['start', ...args])).id),
    session: (...names) => ({ send: async (...args) => get((await ask(['session', ...names], ['send', ...args])).id) }),
    handleCallback: (url) => ask(['handleCallback', url]),
    close,
  };
}
