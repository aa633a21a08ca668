import { expect, test } from 'vitest';
import { pocketTool } from '../../../src/index.js';
import { locate } from '../../../src/sources/sandbox/source/location.js';

const at = (ref, path = '') => ({ ref, path });

test.each([
  ['https://github.com/acme/tools', 'https://github.com/acme/tools', [at('HEAD')]],
  ['https://github.com/acme/tree/tree/main/', 'https://github.com/acme/tree', [at('main')]],
  [
    'https://github.com/acme/tools/tree/main/a%20b?tab=readme#top',
    'https://github.com/acme/tools',
    [at('main', 'a b'), at('main/a b')],
  ],
  ['https://github.com/acme/tools/blob/v1/pocket.json', 'https://github.com/acme/tools', [at('v1')]],
  ['https://gitlab.com/acme/team/tools/-/tree/v1', 'https://gitlab.com/acme/team/tools', [at('v1')]],
  ['git@github.com:acme/tools.git#v1:slack/post', 'git@github.com:acme/tools.git', [at('v1', 'slack/post')]],
  ['git+ssh://git@host.test/tools#:post', 'ssh://git@host.test/tools', [at('HEAD', 'post')]],
])('%s is read', (url, repository, readings) => {
  expect(locate(url)).toEqual({ kind: 'git', repository, readings });
});

test.each([
  ['https://me:hunter2@host.test/a/b', /^(?!.*hunter2).*credential helper/],
  ['ftp://host.test/tools', /start with one of/],
  ['https://host.test/tools#main:../x', /cannot hold "\.\."/],
  ['github.com/acme/tools', /there is no .*put https:\/\/ first/],
  ['./gone#main', /there is no .*relative path/],
  ['--upload-pack=x', /there is no .*relative path/],
  ['', /path of a folder, or a git URL/],
])('%j is refused', (url, message) => {
  expect(() => pocketTool(url)).toThrow(message);
});
