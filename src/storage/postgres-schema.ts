import { messageOf } from '../errors/errors.js';
import { hasCode } from './file-system.js';
import type { Query } from './postgres-pool.js';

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

/** Where the tables are up to date this only reads, so it needs no right to create any. */
export async function ensureTables(query: Query): Promise<void> {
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
