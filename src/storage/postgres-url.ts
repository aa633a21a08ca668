import { checkOptions, type Rule, required } from '../options/rules.js';

/**
 * This is stricter than `pg`. An unescaped `/`, `?` or `#` in a password would make the rest of it a host or a path,
 * which messages show. Such a URL has an `@` too far to the right.
 */
const POSTGRES_URL =
  /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?(?<server>(?:\[[\da-f:.]+\]|[^/?#@:]*)(?::\d+)?)(?<path>\/[^?#@]*)?(?:\?(?<query>[^#@]*))?$/i;

const aPostgresUrl: Rule = {
  expected: 'like postgres://user:password@host:5432/database, with any / ? # or @ in a value percent-encoded',
  accepts: (value) => typeof value === 'string' && POSTGRES_URL.test(value),
};

export interface PostgresUrl {
  /** The whole URL, with its secrets. */
  connectionString: string;
  /** The server and the database alone. */
  location: string;
  params: URLSearchParams;
}

export function parsePostgresUrl(url: string): PostgresUrl {
  checkOptions('postgresStore', { url }, { url: required(aPostgresUrl) }, 'invalid_definition');
  const { server, path = '', query } = POSTGRES_URL.exec(url)?.groups ?? {};
  const params = new URLSearchParams(query);
  const host = params.has('host') ? `?host=${params.get('host')}` : '';
  return { connectionString: url, location: `postgres://${server}${path}${host}`, params };
}
