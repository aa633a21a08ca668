import { type Assertion, expect, vi } from 'vitest';

/** Retries a matcher until it holds. Unlike `expect.poll`, it works from helpers of tests that run concurrently. */
export function eventually(read: () => unknown, timeout = 45_000): Assertion {
  const retry = (matcher, args) => vi.waitFor(async () => expect(await read())[matcher](...args), { timeout });
  return new Proxy({} as Assertion, {
    get:
      (_, matcher) =>
      (...args) =>
        retry(matcher, args),
  });
}
