import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { postgresStore } from '../../src/index.js';
import { eventually } from '../support/eventually.js';
import { test, testAgent } from '../support/harness.js';
import { lacksPostgres, runSql, startPostgres } from '../support/postgres.js';
import { launch } from '../support/processes.js';
import { keepsTheContract, runWithStore } from './support.js';

const KEY = ['a', 'key'];
const [OLD, NEW] = ['old', 'new'].map((text) => Buffer.from(text));

async function entriesIn(store, prefix = []) {
  const entries = [];
  for await (const entry of store.list(prefix)) entries.push(entry);
  return entries;
}

function changed(url, parts) {
  return Object.assign(new URL(url), parts).href;
}

describe.skipIf(lacksPostgres())('with a server', () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.stop());

  keepsTheContract(() => postgres.newDatabase());

  test.for(['read committed', 'serializable'])(
    'stores that start together share one set of tables, and one swap wins, under %s',
    async (level) => {
      const url = await postgres.newDatabase();
      const name = new URL(url).pathname.slice(1);
      await runSql(url, `ALTER DATABASE ${name} SET default_transaction_isolation = '${level}'`);
      const stores = Array.from({ length: 8 }, () => postgresStore(url));
      for (const [expected, next] of [[undefined, OLD], [OLD, NEW], [NEW]]) {
        const wins = await Promise.all(stores.map((store) => store.swap(KEY, expected, next)));
        expect(wins.filter(Boolean)).toEqual([true]);
      }
      expect(await runSql(url, 'TABLE pawl_store_versions')).toEqual([{ version: 1 }]);
    },
  );

  test('tables of a newer Pawl are refused', async () => {
    const url = await postgres.newDatabase();
    await postgresStore(url).put(KEY, OLD);
    await runSql(url, 'INSERT INTO pawl_store_versions VALUES (2)');
    await expect(postgresStore(url).get(KEY)).rejects.toThrow(/at version 2, .* only version 1\. Upgrade Pawl\.$/);
  });

  test('a role that may not create tables is told so, and works once they exist', async () => {
    const url = await postgres.newDatabase();
    await runSql(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE app LOGIN PASSWORD 'p/?#@ %'");
    const store = postgresStore(changed(url, { username: 'app', password: encodeURIComponent('p/?#@ %') }));
    await expect(store.get(KEY)).rejects.toThrow('Use the store once with a role that may create tables.');

    await postgresStore(url).put(KEY, OLD);
    await runSql(url, 'GRANT SELECT ON pawl_store_versions TO app');
    await runSql(url, 'GRANT SELECT, INSERT, UPDATE, DELETE ON pawl_store TO app');
    await store.put(KEY, NEW);
    expect([await store.swap(KEY, NEW, undefined), await entriesIn(store)]).toEqual([true, []]);
  });

  test('the tables go in the schema that the URL names', async () => {
    const url = await postgres.newDatabase();
    await runSql(url, 'CREATE SCHEMA agents');
    await postgresStore(`${url}?options=-c%20search_path%3Dagents`).put(KEY, OLD);
    expect(await runSql(url, 'SELECT key FROM agents.pawl_store')).toEqual([{ key: '["a","key"]' }]);
  });

  test('a key may be too long for an index, and hold what the database’s encoding cannot', async () => {
    const store = postgresStore(await postgres.newDatabase("ENCODING 'LATIN1' TEMPLATE template0"));
    const long = randomBytes(50_000).toString('hex');
    const keys = ['\ud800', '\ufffd', '😀\0'].map((end) => [long, long + end]);
    for (const key of keys) await store.put(key, OLD);
    const listed = (await entriesIn(store, [long])).map(({ key }) => key);
    expect(new Set(listed)).toEqual(new Set(keys));
  });

  test('a list goes through the index in pages, reads no value, and allows deleting as it goes', async () => {
    const url = await postgres.newDatabase();
    const filler = postgresStore(`${url}?application_name=filler`);
    await Promise.all(Array.from({ length: 1100 }, (_, n) => filler.put(['many', String(n)], OLD)));
    await filler.put(['large', 'one'], randomBytes(500_000));
    await runSql(url, 'ANALYZE pawl_store');
    /** A session reports what it has read when it ends. */
    async function statistics() {
      const others = 'FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()';
      await eventually(() => runSql(url, `SELECT pg_terminate_backend(pid) ${others}`)).toEqual([]);
      const sql = `
        SELECT seq_scan, toast_blks_read + toast_blks_hit AS toast_blocks
        FROM pg_stat_user_tables t JOIN pg_statio_user_tables USING (relid) WHERE t.relname = 'pawl_store'`;
      return runSql(url, sql);
    }
    const before = await statistics();
    expect(await entriesIn(postgresStore(url), ['large'])).toMatchObject([{ bytes: 500_000 }]);
    expect(await statistics()).toEqual(before);

    const [store, seen] = [postgresStore(url), []];
    for await (const { key } of store.list(['many'])) if (seen.push(key[1]) % 100 === 0) await store.delete(key);
    expect([seen.length, new Set(seen).size]).toEqual([1100, 1100]);
  });

  test('a changed value is reported as corrupt, and one too large to read back is refused', async () => {
    const url = await postgres.newDatabase();
    const store = postgresStore(url);
    await store.put(KEY, OLD);
    await runSql(url, "UPDATE pawl_store SET value = 'odd'");
    await expect(store.get(KEY)).rejects.toThrow(`["a","key"] in ${store.location} is corrupt`);
    await expect(store.put(KEY, new Uint8Array(256_000_001))).rejects.toThrow('over the 256 MB');
  });

  test.for([
    ['a wrong password', { password: 'hunter2' }, 'password authentication failed'],
    ['no password', { password: '' }, 'password'],
    ['a missing database', { pathname: '/missing' }, 'database "missing" does not exist'],
  ])('%s is named, with no secret, and leaves no connection open', async ([, parts, reason]) => {
    const url = changed(postgres.url, parts);
    const code = `
      await store.get(['key']).catch(console.log);
      setTimeout(() => console.log('Still alive.') || process.exit(), 30_000).unref();`;
    const { output } = await runWithStore(url, code);
    expect(output).toMatch(new RegExp(`^PawlError: Cannot use postgres://127.0.0.1:\\d+/\\w+: .*${reason}`));
    expect(output).not.toMatch(new RegExp(`hunter2|${new URL(postgres.url).password}|Still alive`));
  });

  test('an idle store does not keep a process alive', async () => {
    const code = `
      await store.put(['key'], new Uint8Array());
      console.log(process.getActiveResourcesInfo().filter((kind) => /TCPSocket|Timeout/.test(kind)));`;
    expect(await runWithStore(await postgres.newDatabase(), code)).toMatchObject({ code: 0, output: '[]\n' });
  });

  async function lockTable(bench, url) {
    const holder = new pg.Client(url).on('error', () => {});
    bench.cleanups.push(() => holder.end());
    await holder.connect();
    await holder.query('BEGIN; LOCK pawl_store');
    return holder;
  }

  test('a statement that waits for a lock is given up, and never takes effect', async ({ bench }) => {
    const url = await postgres.newDatabase();
    const store = postgresStore(url);
    await store.put(KEY, OLD);
    const holder = await lockTable(bench, url);
    await expect(postgresStore(`${url}?statement_timeout=200`).swap(KEY, OLD, NEW)).rejects.toThrow(
      'statement timeout',
    );
    await holder.query('COMMIT');
    expect(await store.get(KEY)).toEqual(OLD);
  });

  test.for([
    ['restart', 'SIGINT'],
    ['crash', 'SIGQUIT'],
  ])('calls fail during a %s of the database, and work after it', async ([, signal], { bench }) => {
    const url = await postgres.newDatabase();
    const [store, unused] = [postgresStore(url), postgresStore(url)];
    await Promise.all([1, 2, 3].map(() => store.put(KEY, OLD)));
    await lockTable(bench, url);
    const interrupted = store.get(KEY).catch((error) => error);
    await eventually(() => runSql(url, 'SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1);

    await postgres.restart(signal, async () => {
      await interrupted;
      for (const each of [store, unused]) await expect(each.get(KEY)).rejects.toMatchObject({ code: 'store_failed' });
    });
    expect([await store.get(KEY), await unused.get(KEY)]).toEqual([OLD, OLD]);
  });

  test('a run keeps an input of 5 MB in PostgreSQL, and pawl gc removes only what no run has', async ({ bench }) => {
    const url = await postgres.newDatabase();
    const store = postgresStore(url);
    await bench.host(testAgent({ script: ({ messages }) => `${messages[0].content.length}` }), { store });
    const pawl = await connect({ ...bench.settings, store: postgresStore(url) });
    bench.cleanups.push(pawl.close);
    const input = randomBytes(2_500_000).toString('hex');
    const kept = await pawl.start('tester', { input });

    expect((await kept.result()).text).toBe('5000000');
    expect((await bench.describe(kept)).historySize).toBeLessThan(20_000);

    await store.put(['runs', 'default', 'a run that Temporal does not have', 'results', '1'], Buffer.alloc(2_000_000));
    const env = { TEMPORAL_ADDRESS: bench.settings.address, PAWL_STORE: url };
    const args = [resolve('dist/cli/main.js'), 'gc', '--min-age-hours', '0'];
    const { output } = await launch(process.execPath, args, { cwd: await bench.tempDir(), env }).exited;
    expect(output).toContain(`Removed 1 entry (2.0 MB) from ${store.location}, and kept`);
    expect(new Set((await entriesIn(store, ['runs'])).map(({ key }) => key[2]))).toEqual(new Set([kept.id]));
    expect((await kept.transcript())[0].content === input).toBe(true);
  });
});
