import { expect, test } from 'vitest';
import { secretsInArgs, secretsInVariables } from '../../src/text/secrets.js';

test('a secret is found at any depth of JSON in a variable or a flag', () => {
  const config = JSON.stringify({
    token: 'hunter1',
    headers: { Authorization: 'Bearer hunter2', Version: '2022-06-28' },
    databases: [{ host: 'db.example', password: 'hunter3', auth: 'none' }],
  });
  const secrets = ['hunter1', 'Bearer hunter2', 'hunter3'];
  expect(secretsInVariables({ CONFIG: config })).toEqual(secrets);
  expect(secretsInArgs(['--config', config])).toEqual(secrets);
});

test.each([
  'X-Support-Key',
  'MAXMIND_KEY',
  'SHUTTLE_TOKEN',
  'RATE_LIMIT_KEY',
  'maxApiKey',
  'PORT_PASSWORD',
  'MAX_PASS_2',
])('a number under %s is a secret', (name) => {
  expect(secretsInVariables({ [name]: '80421337' })).toEqual(['80421337']);
});

test.each(['MAX_TOKENS', 'maxTokens', 'X-Session-Timeout', 'SESSION_MAX_AGE', 'tokenTTL', 'AUTH_PORT', 'KEY_LIMIT'])(
  'a number under %s is a setting',
  (name) => {
    expect(secretsInVariables({ [name]: '4096' })).toEqual([]);
  },
);
