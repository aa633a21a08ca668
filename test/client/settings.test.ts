import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { resolveSettings } from '../../src/client/settings.js';

test('options come before Temporal’s variables, and those before the defaults', () => {
  const env = { TEMPORAL_ADDRESS: 'env:1\r', TEMPORAL_NAMESPACE: 'prod', TEMPORAL_API_KEY: 'key' };
  expect(resolveSettings({}, { TEMPORAL_ADDRESS: '' })).toEqual({
    address: 'localhost:7233',
    namespace: 'default',
    taskQueue: 'pawl',
  });
  expect(resolveSettings({ namespace: 'mine' }, env)).toEqual({
    address: 'env:1',
    namespace: 'mine',
    taskQueue: 'pawl',
    apiKey: 'key',
  });
});

test('TLS settings are read from files or data, and half a pair is an error', () => {
  const tls = (env) => resolveSettings({}, env).tls;
  expect([tls({ TEMPORAL_TLS: 'true' }), tls({ TEMPORAL_TLS: 'False' })]).toEqual([true, false]);
  expect(() => tls({ TEMPORAL_TLS: 'off' })).toThrow('TEMPORAL_TLS must be true or false.');
  expect(() => tls({ TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'a', TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'b' })).toThrow(
    'Set only one of',
  );
  expect(tls({ TEMPORAL_TLS_CLIENT_CERT_PATH: 'LICENSE', TEMPORAL_TLS_CLIENT_KEY_DATA: 'key' })).toEqual({
    clientCertPair: { crt: readFileSync('LICENSE'), key: Buffer.from('key') },
  });
  expect(() => tls({ TEMPORAL_TLS_CLIENT_KEY_DATA: 'key' })).toThrow('Set both');
  expect(() => tls({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'missing.pem' })).toThrow('TEMPORAL_TLS_SERVER_CA_CERT_PATH');
});
