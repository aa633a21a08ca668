import type { Store, StoreKey } from 'pawl';

/** Sends one command, as `client.sendCommand` of node-redis does. */
export type Send = (command: string[]) => Promise<unknown>;

/** Neither mark is base64, so neither is ever taken for a value. */
const [NOTHING, ANYTHING] = ['-', '*'];
const PAGE = 500;

/** A script is atomic. Each value is a hash, and a sorted set of their names serves `list`. */
const CHANGE = `
  local name, index, expected, value = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
  if expected ~= '${ANYTHING}' and expected ~= (redis.call('HGET', name, 'value') or '${NOTHING}') then return 0 end
  if value == '${NOTHING}' then
    redis.call('DEL', name)
    redis.call('ZREM', index, name)
  else
    redis.call('HSET', name, 'value', value, 'bytes', #value, 'at', ARGV[3])
    redis.call('ZADD', index, 0, name)
  end
  return 1`;

const encode = (bytes?: Uint8Array): string => (bytes ? Buffer.from(bytes).toString('base64') : NOTHING);

/** A store in Valkey or Redis. Run the server with `appendonly yes`, `appendfsync always` and no eviction. */
export function valkeyStore(send: Send, root = 'pawl'): Store {
  const index = `{${root}}`;
  const nameOf = (key: StoreKey): string => [index, ...key.map(encodeURIComponent)].join('/');
  const keyOf = (name: string): StoreKey => name.slice(index.length).split('/').slice(1).map(decodeURIComponent);

  async function change(key: StoreKey, expected: string, next?: Uint8Array): Promise<boolean> {
    return (await send(['EVAL', CHANGE, '2', nameOf(key), index, expected, encode(next), String(Date.now())])) === 1;
  }

  return {
    location: `valkey:${root}`,
    put: async (key, bytes) => void (await change(key, ANYTHING, bytes)),
    swap: (key, expected, next) => change(key, encode(expected), next),
    delete: async (key) => void (await change(key, ANYTHING)),
    async get(key) {
      const value = await send(['HGET', nameOf(key), 'value']);
      return value === null ? undefined : Buffer.from(String(value), 'base64');
    },
    async *list(prefix) {
      // "0" is the character after "/". A page starts after the last name, so deleting as one reads skips nothing.
      for (let after: string | undefined = `${nameOf(prefix)}/`; after; ) {
        const range = [`(${after}`, `(${nameOf(prefix)}0`, 'BYLEX', 'LIMIT', '0', String(PAGE)];
        const names = (await send(['ZRANGE', index, ...range])) as string[];
        for (const name of names) {
          const [bytes, at] = (await send(['HMGET', name, 'bytes', 'at'])) as (string | null)[];
          if (at) yield { key: keyOf(name), bytes: Number(bytes), writtenAt: new Date(Number(at)) };
        }
        after = names[PAGE - 1];
      }
    },
  };
}
