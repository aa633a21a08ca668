/** A process that swaps the key ["a", "key"] in PAWL_STORE, and prints what came of it. */
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { directoryStore, postgresStore } from '../../dist/storage/public.js';

const { PAWL_STORE, MODE, NEXT, ROUNDS } = process.env;
const store = (PAWL_STORE.startsWith('postgres:') ? postgresStore : directoryStore)(PAWL_STORE);
const KEY = ['a', 'key'];

/** Takes a key that others create and delete too, and under it adds one to a count that is not itself swapped. */
async function contend() {
  const running = setInterval(() => {}, 1000);
  const go = once(process, 'SIGUSR2');
  console.log('ready');
  await go;
  clearInterval(running);
  const me = Buffer.from(String(process.pid));
  for (let added = 0; added < Number(ROUNDS); ) {
    if (!(await store.swap(KEY, undefined, me))) continue;
    const count = Number(String((await store.get(['count'])) ?? 0));
    await store.put(['count'], Buffer.from(String(count + 1)));
    const marked = Buffer.from(`${me} is done`);
    if (!(await store.swap(KEY, me, marked)) || !(await store.swap(KEY, marked, undefined))) throw new Error('Lost');
    added++;
  }
}

/** Stops at the worst moment: it holds the directory's lock, has compared the bytes, and is about to commit. */
async function freeze() {
  const { rename } = fs;
  fs.rename = (from, to) => {
    if ([from, to].some((path) => String(path).endsWith('/key'))) {
      fs.rename = rename;
      syncBuiltinESMExports();
      writeSync(1, 'frozen\n');
      process.kill(process.pid, 'SIGSTOP');
    }
    return rename(from, to);
  };
  syncBuiltinESMExports();
  console.log(await store.swap(KEY, Buffer.from('old'), NEXT ? Buffer.from(NEXT) : undefined));
}

await { contend, freeze }[MODE]();
