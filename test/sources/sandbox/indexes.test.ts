import { expect, test } from 'vitest';
import { indexesOf } from '../../../src/sources/sandbox/build/indexes.js';
import { folderOf } from './support.js';

const ownIndexes = (...given) =>
  indexesOf(...given)
    .slice(indexesOf({}).length)
    .map(({ host, port }) => `${host}:${port}`);

test.for([
  [{ PIP_EXTRA_INDEX_URL: 'https://me:pw@a.test/simple http://b.test:3141/' }, ['a.test:443', 'b.test:3141']],
  [{ GOPROXY: 'https://a.test,http://b.test|direct' }, ['a.test:443', 'b.test:80']],
  [{ UV_INDEX: 'own=https://a.test/simple', NPM_CONFIG_REGISTRY: 'http://[::1]:4873' }, ['a.test:443', '[::1]:4873']],
  [{ https_proxy: 'a.test:3128', ALL_PROXY: 'socks5h://b.test' }, ['a.test:3128', 'b.test:1080']],
  [{ NO_PROXY: 'a.test', HTTP_PROXY: '', PIP_FIND_LINKS: '/wheels', API_URL: 'http://b.test' }, []],
])('the indexes and proxies in %j are %j, beside the usual ones', ([variables, hosts]) => {
  expect(ownIndexes(variables)).toEqual(hosts);
});

test('an index may be named by a mounted file of settings, outside its comments', () => {
  const files = {
    'pip.conf': Buffer.from(
      '\ufeff# http://old.test\r\n[global]\r\nindex-url = http://a.test:81/simple\r\n',
      'utf16le',
    ),
    'uv.toml': 'index-url = "http://b.test"',
    '.npmrc': '; http://old.test\nregistry=http://c.test',
    'notes.txt': 'http://d.test',
  };
  const folder = folderOf(files);
  const mounts = Object.keys(files).map((name) => `${folder}/${name}`);
  expect(ownIndexes({}, mounts)).toEqual(['a.test:81', 'b.test:80', 'c.test:80']);
});
