/** Turns a `postgres://` URL into a database that is ready for the store's queries. */
import type { ClientConfig, QueryResult } from 'pg';
import { messageOf, PawlError } from '../errors/errors.js';
import { checkOptions, type Rule, required } from '../options/rules.js';
import { hasCode } from './file-system.js';

/** Runs one statement as its own transaction, so a process that dies or freezes is left holding no lock. */
export type Query = <Column extends string = never>(
  sql: string,
  values?: unknown[],
) => Promise<QueryResult<Record<Column, string>>>;

/** A bad URL throws here. The first query connects and creates the tables. If that fails, the next one tries again. */
export function openDatabase(url: string): { location: string; query: Query } {
  const parsed = parsePostgresUrl(url);
  let pool: Promise<Query> | undefined;
  let tables: Promise<void> | undefined;
  const query: Query = async (sql, values) => {
    try {
      pool ??= openPool(parsed);
      tables ??= pool.then(ensureTables).catch((error: unknown) => {
        tables = undefined;
        throw error;
      });
      await tables;
      return await (await pool)(sql, values);
    } catch (cause) {
      // A host with several addresses fails with an error for each, and no message of its own.
      const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
      throw new PawlError('store_failed', `Cannot use ${parsed.location}: ${reason}.`, { cause });
    }
  };
  return { location: parsed.location, query };
}

/**
 * This pattern is stricter than `pg`. An unescaped `/`, `?` or `#` in a password would make the rest of it a host or a path,
 * which messages show. Such a URL has an `@` too far to the right.
 */
const POSTGRES_URL =
  /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?(?<server>(?:\[[\da-f:.]+\]|[^/?#@:]*)(?::\d+)?)(?<path>\/[^?#@]*)?(?:\?(?<query>[^#@]*))?$/i;

const aPostgresUrl: Rule = {
  expected: 'like postgres://user:password@host:5432/database, with any / ? # or @ in a value percent-encoded',
  accepts: (value) => typeof value === 'string' && POSTGRES_URL.test(value),
};

interface PostgresUrl {
  /** The whole URL, with its secrets. */
  connectionString: string;
  /** The server and the database alone. */
  location: string;
  params: URLSearchParams;
}

function parsePostgresUrl(url: string): PostgresUrl {
  checkOptions('postgresStore', { url }, { url: required(aPostgresUrl) }, 'invalid_definition');
  const { server, path = '', query } = POSTGRES_URL.exec(url)?.groups ?? {};
  const params = new URLSearchParams(query);
  const host = params.has('host') ? `?host=${params.get('host')}` : '';
  return { connectionString: url, location: `postgres://${server}${path}${host}`, params };
}

const MAX_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 30_000;
/** How much longer than its own limit the server has to answer, before it is taken to be gone. */
const ANSWER_GRACE_MS = 5_000;

/** A database whose default isolation is above "read committed" undoes a statement that races another. */
const SERIALIZATION_FAILURE = '40001';
const MAX_TRIES = 20;

/** Connects on demand, so it outlives a restart of the server. Idle connections let the process exit. */
async function openPool({ connectionString, params }: PostgresUrl): Promise<Query> {
  const { default: pg } = await import('pg');
  /** After a failure on its own side, such as a missing password, `pg` leaves the socket open for the server to end. */
  class Client extends pg.Client {
    constructor(config?: ClientConfig) {
      super(config);
      this.connection.on('error', () => this.connection.stream.destroy());
    }
  }
  const statementTimeoutMs = Number(params.get('statement_timeout')) || STATEMENT_TIMEOUT_MS;
  const pool = new pg.Pool({
    Client,
    connectionString,
    max: MAX_CONNECTIONS,
    allowExitOnIdle: true,
    fallback_application_name: 'pawl',
    connectionTimeoutMillis: Number(params.get('connect_timeout')) * 1000 || CONNECT_TIMEOUT_MS,
    statement_timeout: statementTimeoutMs,
    query_timeout: statementTimeoutMs + ANSWER_GRACE_MS,
    // Every column stays text, as the user's program may have changed the parsers that `pg` shares.
    types: { getTypeParser: () => (text: string) => text },
  });
  // The pool has dropped the idle connection that failed. With no listener, the process would crash.
  pool.on('error', () => {});

  return async (sql, values) => {
    for (let tries = 1; ; tries++) {
      try {
        return await pool.query(sql, values);
      } catch (error) {
        if (tries === MAX_TRIES || !hasCode(error, SERIALIZATION_FAILURE)) throw error;
      }
    }
  };
}

const VERSION = 1;
const UNDEFINED_TABLE = '42P01';
const INSUFFICIENT_PRIVILEGE = '42501';

/** `IF NOT EXISTS` alone fails in a race, so creators take turns. The lock's number spells "pawl". */
const CREATE_TABLES = `
  SELECT pg_advisory_xact_lock(1885435756);
  CREATE TABLE IF NOT EXISTS pawl_store_versions (version integer PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS pawl_store (
    id bytea PRIMARY KEY,
    key text NOT NULL,
    value bytea NOT NULL,
    sha256 text NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
  );
  INSERT INTO pawl_store_versions VALUES (${VERSION}) ON CONFLICT DO NOTHING`;

/** Tables that are up to date are only read, so a role needs no right to create any. */
async function ensureTables(query: Query): Promise<void> {
  const version = await readVersion(query);
  if (version > VERSION) {
    throw new Error(`its tables are at version ${version}, and this Pawl knows only version ${VERSION}. Upgrade Pawl`);
  }
  if (version === VERSION) return;
  try {
    await query(CREATE_TABLES);
  } catch (cause) {
    if (!hasCode(cause, INSUFFICIENT_PRIVILEGE)) throw cause;
    const advice = 'Use the store once with a role that may create tables';
    throw new Error(`this role cannot create Pawl's tables (${messageOf(cause)}). ${advice}`, { cause });
  }
}

async function readVersion(query: Query): Promise<number> {
  try {
    const { rows } = await query<'version'>('SELECT coalesce(max(version), 0) AS version FROM pawl_store_versions');
    return Number(rows[0]?.version);
  } catch (error) {
    if (hasCode(error, UNDEFINED_TABLE)) return 0;
    throw error;
  }
}
