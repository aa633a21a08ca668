import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { lacks } from './needs.js';
import { freePort } from './ports.js';

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = '/usr/lib/postgresql';
const programs = [
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : []).map((version) => join(DEBIAN, version, 'bin')),
  ...process.env.PATH.split(delimiter),
].find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));

/** For `describe.skipIf`. */
export function lacksPostgres(): boolean {
  return lacks(programs, 'Install a PostgreSQL server (Debian’s "postgresql"), or put its initdb on the PATH.');
}

/** Runs SQL on a connection of its own, and gives the rows. */
export async function runSql(url: string, sql: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql, values).finally(() => client.end())).rows;
}

/** A database's tables and rows, as SQL that `runSql` takes. */
export async function dumpDatabase(url: string) {
  const flags = ['--inserts', '--no-owner', url];
  const { stdout } = await promisify(execFile)(join(programs, 'pg_dump'), flags, { maxBuffer: 2 ** 28 });
  return stdout.replace(/^(\\|--|SET ).*\n/gm, '');
}

/** Starts an empty server on loopback. `url` has a superuser's password. */
export async function startPostgres() {
  const cwd = await mkdtemp(join(tmpdir(), 'pawl-postgres-'));
  const [data, passwordFile, password, port] = [
    join(cwd, 'data'),
    join(cwd, 'password'),
    randomUUID(),
    await freePort(),
  ];
  // PostgreSQL refuses to run as root.
  const idOfNobody = (flag: string) => Number(execFileSync('id', [flag, 'nobody']));
  const user = process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : undefined;
  const options = { ...user, cwd, env: { ...process.env, LC_ALL: 'C' } };
  await writeFile(passwordFile, password);
  if (user) for (const path of [cwd, passwordFile]) await chown(path, user.uid, user.gid);
  const flags = ['-D', data, '-U', 'pawl', '-A', 'scram-sha-256', '--pwfile', passwordFile, '-E', 'UTF8', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), flags, options);

  /** Gives a function that ends the server and all its sessions. */
  async function start() {
    const args = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'];
    const server = spawn(join(programs, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    const exited = once(server, 'close');
    let log = '';
    await new Promise((resolve, reject) => {
      server.stderr.on('data', (chunk) => {
        log += chunk;
        if (log.includes('ready to accept connections')) resolve(undefined);
      });
      exited.then(() => reject(new Error(`PostgreSQL did not start: ${log}`)), reject);
    });
    return async (signal: NodeJS.Signals) => {
      server.kill(signal);
      await exited;
    };
  }

  let end = await start();
  const urlOf = (database: string) => `postgres://pawl:${password}@127.0.0.1:${port}/${database}`;
  const url = urlOf('postgres');
  return {
    url,
    async stop() {
      await end('SIGQUIT');
      await rm(cwd, { recursive: true });
    },
    /** The URL of a new, empty database. */
    async newDatabase(sqlOptions = '') {
      const name = `test_${randomUUID().slice(0, 8)}`;
      await runSql(url, `CREATE DATABASE ${name} ${sqlOptions}`);
      return urlOf(name);
    },
    /** SIGINT is an orderly shutdown, and SIGQUIT is like a crash. */
    async restart(signal: 'SIGINT' | 'SIGQUIT', meanwhile: () => Promise<unknown>) {
      await end(signal);
      try {
        await meanwhile();
      } finally {
        end = await start();
      }
    },
  };
}
