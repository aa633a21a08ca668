import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { pocketTool } from '../../../src/index.js';
import { locate } from '../../../src/sources/sandbox/source/location.js';
import { call, folderOf, lacksProgram, manifestOf, noBubblewrap, serverOf } from './support.js';

/** A repository with a tool in `tools/say`, which prints the text of the last commit. */
function repository() {
  const root = folderOf({
    'acme/tools/tools/say/pocket.json': manifestOf({ run: 'cat text; ls' }),
    'acme/tools/other': '',
  });
  const folder = join(root, 'acme/tools');
  const env = { PATH: process.env.PATH };
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
      cwd: folder,
      env,
      encoding: 'utf8',
    }).trim();
  git('init', '--quiet', '--initial-branch=main');
  git('config', 'uploadpack.allowFilter', 'true');
  function commit(text) {
    writeFileSync(join(folder, 'tools/say/text'), `${text}\n`);
    git('add', '.');
    git('commit', '--quiet', '--message', text);
    return git('rev-parse', 'HEAD');
  }
  /** Serves it as a forge does. */
  function respond({ url, headers, body }, response) {
    const [path, query = ''] = url.split('?');
    const cgi = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: body ? 'POST' : 'GET',
      CONTENT_TYPE: headers['content-type'],
      GIT_PROTOCOL: headers['git-protocol'],
    };
    const reply = execFileSync('git', ['http-backend'], { env: { ...env, ...cgi }, input: body });
    response.setHeader('content-type', /Content-Type: (.*)/.exec(reply.toString())[1]);
    return reply.subarray(reply.indexOf('\r\n\r\n') + 4);
  }
  return { folder, git, commit, respond };
}

const said = async (source) => (await call(source)).content.split('\n')[0];

describe.skipIf(noBubblewrap || lacksProgram('git'))('a git source', () => {
  test('is the folder that a page’s URL names, on a branch with a slash, a tag or a commit', async () => {
    const { git, commit, respond } = repository();
    const first = commit('one');
    commit('two');
    git('tag', '--annotate', '--message', 'v2', 'v2');
    git('switch', '--quiet', '--create', 'team/next');
    commit('three');
    const { url } = await serverOf(respond);
    const from = (ref) => pocketTool(`${url}/acme/tools/tree/${ref}/tools/say`, { cacheDir: folderOf() });
    expect((await call(from('team/next'))).content).toBe('three\npocket.json\ntext');
    expect([await said(from('v2')), await said(from(first))]).toEqual(['two', 'one']);
  });

  test('follows a redirect within its origin, and beyond it only to an address that is allowed', async () => {
    const { commit, respond } = repository();
    const first = commit('one');
    const moved = await serverOf(respond);
    const { url } = await serverOf((request, response) => {
      const [, way, rest] = /^\/(\w+)(.*)/.exec(request.url);
      if (way === 'acme') return respond(request, response);
      const origin = way === 'near' ? '' : moved.url.replace('127.0.0.1', 'moved.test');
      response.writeHead(301, { location: `${origin}/acme${rest}` });
    });
    const resolver = async () => ['127.0.0.1'];
    const from = (way, ref, allow) =>
      said(pocketTool(`${url}/${way}/tools#${ref}:tools/say`, { cacheDir: folderOf(), resolver, allow }));
    expect(await from('near', 'main')).toBe('one');
    for (const ref of ['main', first]) await expect(from('far', ref)).rejects.toThrow('moved.test is not a public');
    expect(moved.requests).toEqual([]);
    expect(await from('far', first, ['moved.test'])).toBe('one');
  });

  test('keeps the commit that it was opened at, and needs no repository for one that is cached', async () => {
    const { folder, commit } = repository();
    const [first, cacheDir] = [commit('one'), folderOf()];
    const from = (ref) => pocketTool(`file://${folder}#${ref}:tools/say`, { cacheDir });
    const source = from('main');
    expect([...source]).toEqual([]);
    await source.open();
    commit('two');
    expect([await said(source), await said(from(''))]).toEqual(['one', 'two']);
    expect([...source][0].internals.source).toBe(`pocket:${first.slice(0, 12)}`);
    rmSync(folder, { recursive: true });
    expect(await said(from(first))).toBe('one');
  });

  test('may be a path with a fragment, and its ref may be given in full', async () => {
    const { folder, git, commit } = repository();
    commit('one');
    git('tag', '--annotate', '--message', 'v1', 'v1');
    commit('two');
    git('branch', 'v1');
    const from = (ref) => said(pocketTool(`${folder}#${ref}:tools/say`, { cacheDir: folderOf() }));
    expect(await Promise.all(['', 'refs/tags/v1', 'refs/heads/v1'].map(from))).toEqual(['two', 'one', 'two']);
    const named = join(folderOf({ 'c/other': '', 'c#/pocket.json': '' }), 'c#');
    expect(locate(named)).toEqual({ kind: 'folder', path: named });
  });

  test('is not blamed for a fault of the worker’s', async ({ onTestFinished }) => {
    const { folder, commit } = repository();
    commit('one');
    const open = (cacheDir) => pocketTool(`${folder}#main:tools/say`, { cacheDir, sandbox: 'none' }).open();
    await expect(open(join(folder, 'other'))).rejects.toThrow(/cache cannot be written.*"cacheDir"[^.]*\.$/);
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('PATH', folder);
    await expect(open(folderOf())).rejects.toThrow(/git is not on the worker’s PATH\. Install it\.$/);
  });

  test('that is wrong says which part is', async () => {
    const { folder, commit } = repository();
    commit('one');
    const open = (rest) => pocketTool(`file://${folder}${rest}`, { cacheDir: folderOf() }).open();
    await expect(open('#mian')).rejects.toThrow('no branch or tag "mian"');
    await expect(open('#main:tools/sya')).rejects.toThrow(/tools\/sya.*Check the URL and its path/s);
    await expect(open('#main')).rejects.toThrow('there is no pocket.json');
    await expect(open('-gone#main')).rejects.toThrow('does not appear to be a git repository');
  });
});
