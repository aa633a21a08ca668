import type { ClientConfig, QueryResult } from 'pg';
import { hasCode } from './file-system.js';
import type { PostgresUrl } from './postgres-url.js';

/** Runs one statement as its own transaction, so a process that dies or freezes is left holding no lock. */
export type Query = <Column extends string = never>(
  sql: string,
  values?: unknown[],
) => Promise<QueryResult<Record<Column, string>>>;

const MAX_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 30_000;
/** How much longer than its own limit the server has to answer, before it is taken to be gone. */
const ANSWER_GRACE_MS = 5_000;

/** A database whose default isolation is above "read committed" undoes a statement that races another. */
const SERIALIZATION_FAILURE = '40001';
const MAX_TRIES = 20;

/** Connects on demand, so it outlives a restart of the server. Idle connections let the process exit. */
export async function openPool({ connectionString, params }: PostgresUrl): Promise<Query> {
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
