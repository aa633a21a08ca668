import { createHash } from 'node:crypto';
import { PawlError } from '../errors/errors.js';
import { openDatabase, type Query } from './postgres-database.js';
import type { Store, StoreKey } from './store.js';

const PAGE_ROWS = 1000;
/** A value is read as one string, and `pg` crashes the process on a string that is longer than V8 allows. */
const MAX_VALUE_BYTES = 256_000_000;
/** No hash of a part sorts after these bytes. */
const LAST_HASH = Buffer.alloc(32, 0xff);

const INSERT = 'INSERT INTO pawl_store (id, key, value, sha256) VALUES ($1, $2, $3, $4)';
const SET = 'SET key = $2, value = $3, sha256 = $4, written_at = now()';
/** `octet_length` reads a value's header alone. */
const LIST = `
  SELECT key, octet_length(value) AS bytes, extract(epoch FROM written_at) AS seconds
  FROM pawl_store WHERE id > $1 AND id < $2 ORDER BY id LIMIT ${PAGE_ROWS}`;

/**
 * A store in PostgreSQL, given a `postgres://` URL. It connects, and creates its tables if they are missing, on first
 * use. It needs no closing. While the database is away, calls throw `store_failed`.
 */
export function postgresStore(url: string): Store {
  const { location, query } = openDatabase(url);

  function changeIf(key: StoreKey, expected?: Uint8Array, next?: Uint8Array): ReturnType<Query> {
    if (next && expected) {
      return query(`UPDATE pawl_store ${SET} WHERE id = $1 AND sha256 = $5`, [...toRow(key, next), checksum(expected)]);
    }
    if (next) return query(`${INSERT} ON CONFLICT (id) DO NOTHING`, toRow(key, next));
    if (expected) return query('DELETE FROM pawl_store WHERE id = $1 AND sha256 = $2', [toId(key), checksum(expected)]);
    return query('SELECT WHERE NOT EXISTS (SELECT FROM pawl_store WHERE id = $1)', [toId(key)]);
  }

  return {
    location,
    async put(key, bytes) {
      await query(`${INSERT} ON CONFLICT (id) DO UPDATE ${SET}`, toRow(key, bytes));
    },
    async get(key) {
      const sql = "SELECT encode(value, 'base64') AS value, sha256 FROM pawl_store WHERE id = $1";
      const [row] = (await query<'value' | 'sha256'>(sql, [toId(key)])).rows;
      if (!row) return undefined;
      const bytes = Buffer.from(row.value, 'base64');
      if (checksum(bytes) === row.sha256) return bytes;
      const message = `${toJson(key)} in ${location} is corrupt: it fails its checksum. Restore it from a backup.`;
      throw new PawlError('store_failed', message);
    },
    swap: async (key, expected, next) => (await changeIf(key, expected, next)).rowCount === 1,
    async *list(prefix) {
      const end = Buffer.concat([toId(prefix), LAST_HASH]);
      for (let after = prefix, isLastPage = false; !isLastPage; ) {
        const { rows } = await query<'key' | 'bytes' | 'seconds'>(LIST, [toId(after), end]);
        isLastPage = rows.length < PAGE_ROWS;
        for (const { key, bytes, seconds } of rows) {
          after = JSON.parse(key);
          yield { key: [...after], bytes: Number(bytes), writtenAt: new Date(Number(seconds) * 1000) };
        }
      }
    },
    async delete(key) {
      await query('DELETE FROM pawl_store WHERE id = $1', [toId(key)]);
    },
  };
}

function toRow(key: StoreKey, bytes: Uint8Array): unknown[] {
  if (bytes.length <= MAX_VALUE_BYTES) return [toId(key), toJson(key), bytes, checksum(bytes)];
  throw new PawlError('store_failed', `${toJson(key)} is over the ${MAX_VALUE_BYTES / 1e6} MB that a value may take.`);
}

/** The hashes of the parts, end to end: short enough to index whatever they hold, and a prefix is still a range. */
function toId(key: StoreKey): Buffer {
  return Buffer.concat(key.map((part) => createHash('sha256').update(part, 'utf16le').digest()));
}

/** A key as JSON in ASCII, which a database in any encoding can hold. */
function toJson(key: StoreKey): string {
  return JSON.stringify(key).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function checksum(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}
