import { expect, test } from 'vitest';
import { secretsInArgs, secretsInVariables } from '../../src/tools/secrets.js';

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
