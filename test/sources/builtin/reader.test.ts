import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rm, symlink, truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reader } from '../../../src/sources/builtin/reader/reader.js';
import { locate, readBytes } from '../../../src/sources/builtin/reader/root.js';
import { lines, pdf } from '../../support/documents.js';
import { folderWith, parseInProcess, readerOn, refusalOf } from './reader-bench.js';

const useRealParser = parseInProcess();
const idFor = (source: string) => `${'0'.repeat(12)}:${source}`;

test('a bad option is refused where the reader is made', () => {
  expect(() => reader({})).toThrow(/"root" must be/);
  expect(() => reader({ root: '.', url: false })).toThrow(/"url" is not one of the fields/);
  expect(reader({ root: '.', name: 'handbook' }).name).toBe('handbook');
});

test('the root may be a file URL', async () => {
  const url = pathToFileURL(join((await folderWith({ 'my docs/a.txt': 'Hello' })).root, 'my docs/'));
  for (const root of [url, url.href]) expect((await readerOn({ root }).open('a.txt')).text).toBe('Hello');
  expect(() => reader({ root: new URL('https://site.test/') })).toThrow('"root" must be a path or a file URL');
});

describe('reading', () => {
  test('pages fit a result, and join up to the whole text', async () => {
    const whole = '"\\🗼é\u0001'.repeat(10_000);
    const { open, call } = await folderWith({ 'a.txt': whole });
    let page = await open('a.txt');
    let text = page.text;
    expect(page).toMatchObject({ length: whole.length, offset: 0, next_offset: 10_000 });
    while (page.next_offset !== undefined) {
      page = await call({ action: 'read', doc_id: page.doc_id, offset: page.next_offset, length: 1e9 });
      expect(Buffer.byteLength(JSON.stringify(JSON.stringify(page)))).toBeLessThan(100_000);
      text += page.text;
    }
    expect(text).toBe(whole);
    const read = (range) => call({ action: 'read', doc_id: page.doc_id, ...range });
    expect(await read({ offset: 2, length: 1 })).toMatchObject({ text: '🗼', next_offset: 4 });
    expect(await refusalOf(read({ offset: 60_001 }))).toMatch(/past the end.*60000/);
  });

  test('a doc_id holds for a copy of the file under another root, until the text changes', async () => {
    const [first, second] = [await folderWith({ 'a/b.md': 'one two' }), await folderWith({ 'a/b.md': 'one two' })];
    const { doc_id } = await first.open(join(first.root, 'a/../a/b.md'));
    const read = { action: 'read', doc_id, offset: 4 };
    expect(doc_id).toMatch(/^\w{12}:a\/b\.md$/);
    expect((await second.call(read)).text).toBe('two');

    await writeFile(join(first.root, 'a/b.md'), 'one six');
    expect(await refusalOf(first.call(read))).toMatch(/has changed.*Open it again/);
    await rm(join(second.root, 'a/b.md'));
    expect(await refusalOf(second.call(read))).toMatch(/does not exist/);
  });

  test("the model can name a text's encoding, and the doc_id carries it to another worker", async () => {
    const { root, open, call } = await folderWith({ 'a.csv': Buffer.from('312ca3f3649f', 'hex') });
    expect((await open('a.csv')).note).toContain('names no encoding');
    const page = await call({ action: 'open', path: 'a.csv', encoding: 'CP1250' });
    expect([page.text, page.note]).toEqual(['1,Łódź', undefined]);
    expect((await readerOn({ root }).call({ action: 'read', doc_id: page.doc_id, offset: 2 })).text).toBe('Łódź');
    expect(await refusalOf(call({ action: 'open', path: 'a.csv', encoding: 'polish' }))).toMatch(/browsers know/);
  });

  test('a call that lacks something says what', async () => {
    const { call, open } = await folderWith({ 'a/b.md': '' });
    expect(await refusalOf(call({ action: 'open' }))).toMatch(/needs "path"/);
    expect(await refusalOf(call({ action: 'read', path: 'a/b.md' }))).toMatch(/needs "doc_id"/);
    expect(await refusalOf(call({ action: 'read', doc_id: 'a/b.md' }))).toMatch(/not a doc_id/);
    expect(await refusalOf(open('a'))).toMatch(/is a folder/);
    expect(await refusalOf(call({ action: 'list_dir', path: 'a/b.md' }))).toMatch(/not a folder/);
    expect(await open('a/b.md')).toMatchObject({ length: 0, text: '' });
  });

  test('a file of 50 MB is read to its end, and a larger one is refused', async () => {
    useRealParser();
    const size = 50 * 2 ** 20;
    const { root, call, open } = await folderWith({ 'big.txt': Buffer.alloc(size, 'abcd') });
    expect(await call({ action: 'open', path: 'big.txt', offset: size - 2 })).toMatchObject({
      length: size,
      text: 'cd',
    });
    await truncate(join(root, 'big.txt'), size + 1);
    expect(await refusalOf(open('big.txt'))).toMatch(/50.1 MB, and the limit is 50 MB/);
  });
});

describe('the root', () => {
  async function withLinks() {
    const folder = await folderWith({
      'in/a.txt': 'inside',
      '..b': 'dots',
      '../secret.txt': 'x',
      '../root2/c.txt': 'x',
    });
    const links = { out: '../secret.txt', gone: '../gone.txt', up: '..', loop: 'loop', near: 'in/a.txt' };
    for (const [name, target] of Object.entries(links)) await symlink(target, join(folder.root, name));
    execFileSync('mkfifo', [join(folder.root, 'pipe')]);
    return folder;
  }

  test('all that is outside gets the same answer as what is missing, from every action', async () => {
    const { base, call } = await withLinks();
    const outside = [
      '../secret.txt',
      '../gone.txt',
      '..',
      '../root2/c.txt',
      'in/../../secret.txt',
      join(base, 'secret.txt'),
    ];
    const linked = ['out', 'gone', 'up', 'up/secret.txt', 'up/gone.txt', 'up/secret.txt/x', 'up/root2', 'loop'];
    const answers = new Set();
    for (const path of ['missing', 'a\0b', 'x'.repeat(5000), ...outside, ...linked]) {
      for (const input of [
        { action: 'open', path },
        { action: 'list_dir', path },
        { action: 'read', doc_id: idFor(path) },
      ]) {
        answers.add((await refusalOf(call(input))).replace(/".*"/, ''));
      }
    }
    expect([...answers]).toEqual([expect.stringMatching(/^Cannot read : it does not exist, or it is outside[^/]*$/)]);
  });

  test('links that stay inside are followed, and the root may itself be a link', async () => {
    const { base } = await withLinks();
    await symlink('root', join(base, 'current'));
    const { open } = readerOn({ root: join(base, 'current'), hidden: true });
    expect([(await open('near')).text, (await open('..b')).text]).toEqual(['inside', 'dots']);
  });

  test('a pipe is refused without waiting for a writer', async () => {
    const { root, open } = await withLinks();
    expect(await refusalOf(open('pipe'))).toMatch(/only ordinary files/);
    expect(await refusalOf(readBytes(await locate({ path: root, hidden: false }, 'pipe')))).toMatch(
      /only ordinary files/,
    );
  });

  test.runIf(process.platform === 'linux')('a folder that becomes a link after the check is not followed', async () => {
    const { root } = await folderWith({ 'in/a.txt': 'inside', '../other/a.txt': 'outside' });
    const place = await locate({ path: root, hidden: false }, 'in/a.txt');
    await rm(join(root, 'in'), { recursive: true });
    await symlink('../other', join(root, 'in'));
    expect(await refusalOf(readBytes(place))).toMatch(/outside the reader's folder/);
  });

  test('a missing root is an error that is retried, and does not give its path', async () => {
    const { base } = await folderWith();
    await expect(readerOn({ root: join(base, 'typo') }).open('a')).rejects.toMatchObject({
      name: 'Error',
      message: expect.stringMatching(/^[^/]*"root" cannot be opened[^/]*$/),
    });
  });

  test('a listing says nothing of where a link leads outside', async () => {
    const { call } = await withLinks();
    expect((await call({ action: 'list_dir' })).entries).toEqual([
      { name: 'gone', type: 'unreadable' },
      { name: 'in', type: 'folder' },
      { name: 'loop', type: 'unreadable' },
      { name: 'near', type: 'file', bytes: 6 },
      ...['out', 'pipe', 'up'].map((name) => ({ name, type: 'unreadable' })),
    ]);
  });

  test('a long listing comes in pages that fit a result', async () => {
    const names = Array.from({ length: 250 }, (_, n) => `${1000 + n}`.padEnd(200, 'x'));
    const { call } = await folderWith(Object.fromEntries(names.map((name) => [name, ''])));
    const first = await call({ action: 'list_dir', length: 1000 });
    const second = await call({ action: 'list_dir', offset: first.next_offset });
    expect([first.total, first.next_offset < 200, second.next_offset]).toEqual([250, true, undefined]);
    expect([...first.entries, ...second.entries].map(({ name }) => name)).toEqual(names);
  });
});

describe('hidden files', () => {
  async function withHidden() {
    const folder = await folderWith({ '.env': 'KEY=1', '.git/config': 'x', 'in/.ssh/id': 'x', 'in/a.txt': 'Hello' });
    const links = { settings: '.env', repo: '.git', chain: 'settings', '.alias': 'in' };
    for (const [name, target] of Object.entries(links)) await symlink(target, join(folder.root, name));
    return folder;
  }

  test('no action reaches one, by any path or link, and the error names the option', async () => {
    const { root, call } = await withHidden();
    const named = ['.env', '.ENV', './.env', 'in/../.env', '.env/', join(root, '.env'), '.missing', '.alias/a.txt'];
    for (const path of [...named, '.git', '.git/config', 'in/.ssh/id', 'settings', 'chain', 'repo', 'repo/config']) {
      for (const action of ['open', 'list_dir', 'read']) {
        expect(await refusalOf(call({ action, path, doc_id: idFor(path) }))).toContain('reader({ hidden: true })');
      }
    }
  });

  test('a listing neither shows nor counts them, and tells nothing of one behind a link', async () => {
    const { call } = await withHidden();
    expect(await call({ action: 'list_dir', path: 'in' })).toMatchObject({ total: 1, entries: [{ name: 'a.txt' }] });
    expect((await call({ action: 'list_dir' })).entries).toEqual([
      { name: 'chain', type: 'unreadable' },
      { name: 'in', type: 'folder' },
      { name: 'repo', type: 'unreadable' },
      { name: 'settings', type: 'unreadable' },
    ]);
  });

  test('the option opens and lists them, and a root may be hidden without it', async () => {
    const { root } = await withHidden();
    const { open, call } = readerOn({ root, hidden: true });
    expect([(await open('.env')).text, (await open('settings')).text]).toEqual(['KEY=1', 'KEY=1']);
    expect((await call({ action: 'list_dir', path: 'in' })).total).toBe(2);
    expect((await readerOn({ root: join(root, '.git') }).open('config')).text).toBe('x');
  });

  test.runIf(process.platform === 'linux')('a folder that becomes a link to one is not followed', async () => {
    const { root } = await folderWith({ 'in/config': 'plain', '.git/config': 'secret' });
    const place = await locate({ path: root, hidden: false }, 'in/config');
    await rm(join(root, 'in'), { recursive: true });
    await symlink('.git', join(root, 'in'));
    expect(await refusalOf(readBytes(place))).toMatch(/hidden/);
  });
});

describe('URLs', () => {
  async function serve(pages: Record<string, [type: string, body: string | Buffer]>) {
    const requests: string[] = [];
    const server = createServer(({ url }, response) => {
      requests.push(url);
      response.writeHead(200, { 'content-type': pages[url][0] }).end(pages[url][1]);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const { root } = await folderWith();
    return { url: `http://127.0.0.1:${server.address().port}`, requests, root };
  }

  test('none is fetched or offered unless they are turned on, and the error names the option', async () => {
    const { url, root, requests } = await serve({ '/': ['text/plain', 'Hello'] });
    const { open, call } = readerOn({ root });
    for (const attempt of [open(url), open(url.toUpperCase()), call({ action: 'read', doc_id: idFor(url) })]) {
      expect(await refusalOf(attempt)).toContain('reader({ urls: true })');
    }
    expect(requests).toEqual([]);
    expect(reader({ root }).description).not.toContain('URL');
    expect(() => reader({ root, allow: ['127.0.0.1'] })).toThrow('Add "urls: true"');
  });

  test('a file URL is refused, whatever the options', async () => {
    const { root } = await folderWith({ '.env': 'KEY=1' });
    for (const url of [`file://${root}/.env`, `FILE:${root}/%2Eenv`]) {
      expect(await refusalOf(readerOn({ root, urls: true }).open(url))).toMatch(/file: URL is never opened/);
    }
  });

  test('the format comes from the bytes, then the media type, then the extension', async () => {
    const { url, root } = await serve({
      '/download': ['application/octet-stream', pdf([lines('Hello')])],
      '/viewer.pdf': ['text/html; charset=windows-1252', Buffer.from('<p>Zoë</p>', 'latin1')],
      '/A.HTML?v=1': ['application/octet-stream', '<p>Hi</p>'],
    });
    const { open } = readerOn({ root, urls: true, allowPrivate: true });
    const pages = await Promise.all(['/download', '/viewer.pdf', '/A.HTML?v=1'].map((path) => open(url + path)));
    expect(pages.map(({ text }) => text)).toEqual(['[Page 1]\nHello', 'Zoë', 'Hi']);
  });

  test('a reader without the text fetches it again, and minds only a change to the text', async () => {
    const pages = { '/': ['text/html', '<p id="1">one two</p>'] };
    const { url, root, requests } = await serve(pages);
    const fresh = () => readerOn({ root, urls: true, allowPrivate: true });
    const first = fresh();
    const read = { action: 'read', doc_id: (await first.open(url)).doc_id, offset: 4 };
    expect([(await first.call(read)).text, requests.length]).toEqual(['two', 1]);
    pages['/'][1] = '<p id="2">one two</p>';
    expect([(await fresh().call(read)).text, requests.length]).toEqual(['two', 2]);
    pages['/'][1] = '<p>one six</p>';
    expect(await refusalOf(fresh().call(read))).toMatch(/has changed/);
    expect((await first.open(url)).text).toBe('one six');
  });

  test('a doc_id passes the guards of the reader that gets it', async () => {
    const { url, root, requests } = await serve({ '/': ['text/plain', 'Hello'] });
    const read = {
      action: 'read',
      doc_id: (await readerOn({ root, urls: true, allowPrivate: true }).open(url)).doc_id,
    };
    expect(await refusalOf(readerOn({ root, urls: true }).call(read))).toMatch(/not a public address/);
    expect(await refusalOf(readerOn({ root, allowPrivate: true, urls: false }).call(read))).toMatch(
      /does not open URLs/,
    );
    const named = readerOn({ root, urls: true, resolver: async () => ['127.0.0.1'] });
    expect(await refusalOf(named.open(url.replace('127.0.0.1', 'docs.test')))).toMatch(/not a public address/);
    expect(await refusalOf(named.open(url.replace('http', 'ftp')))).toMatch(/http or https/);
    expect(requests).toHaveLength(1);
  });
});
