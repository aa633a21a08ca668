import { expect, test } from 'vitest';
import { isLoopback } from '../../src/net/address-guard.js';

test.for(['localhost', 'LOCALHOST', '127.0.0.1', '127.9.8.7', '::1', '[::1]', '[::ffff:127.0.0.1]', '::ffff:7f00:1'])(
  '%s is loopback',
  (host) => expect(isLoopback(host)).toBe(true),
);

test.for(['', '0.0.0.0', '::', '128.0.0.1', '[::ffff:192.0.2.1]', 'localhost.example.com', '127.0.0.1.example.com'])(
  '"%s" is not',
  (host) => expect(isLoopback(host)).toBe(false),
);
