import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { agent, pocketTool } from '../../../src/index.js';
import { toRecipe } from '../../../src/sources/sandbox/build/recipe.js';
import { readManifest } from '../../../src/sources/sandbox/manifest.js';
import { lacks } from '../../support/needs.js';
import { folderOf, manifestOf, program, toolFolder } from './support.js';

const data = process.env.PAWL_TEST_DATA;

describe.skipIf(lacks(data, 'Set PAWL_TEST_DATA to a folder that has pocket/.'))('hyperpocket’s own manifests', () => {
  test('all load, into one agent, with their commands unchanged', () => {
    const needs = {};
    const tools = readdirSync(join(data, 'pocket')).map((file) => {
      const text = readFileSync(join(data, 'pocket', file), 'utf8');
      const { tool, auth, entrypoint } = JSON.parse(text);
      const folder = folderOf({ 'pocket.json': text });
      const [made] = pocketTool(folder);
      expect(made).toMatchObject({ name: tool.name, description: tool.description });
      expect(Object.keys(made.schema.properties)).toEqual(Object.keys(tool.inputSchema.properties));
      expect(made.internals.auth).toEqual(auth && { provider: auth.auth_provider, scopes: auth.scopes });
      const recipe = toRecipe(readManifest(file, folder), []);
      expect(recipe).toMatchObject({ steps: [entrypoint.build], run: entrypoint.run });
      needs[recipe.needs.join()] = (needs[recipe.needs.join()] ?? 0) + 1;
      return made;
    });
    expect(agent({ name: 'all', tools }).internals.tools).toHaveLength(82);
    expect(needs).toEqual({ python: 75, 'python,uv': 1, go: 5, node: 1 });
  });
});

test('a manifest may be saved with a byte order mark, CRLF, comments, nulls and stray fields', () => {
  const text =
    '\ufeff{\r\n// A note.\r\n"tool": { "name": "cafe", "description": "Café" },\r\n"auth": null, "version": 2,\r\n' +
    '"variables": { "// why": "a note", "PORT": 80 }, "entrypoint": { "build": null, "run": "true", },\r\n}\r\n';
  for (const encoding of ['utf8', 'utf16le']) {
    const manifest = readManifest('It', folderOf({ 'pocket.json': Buffer.from(text, encoding) }));
    expect(manifest).toMatchObject({ name: 'cafe', description: 'Café', auth: undefined, build: '', run: 'true' });
    expect(manifest.variables).toEqual({ PORT: '80' });
  }
});

test('a folder may be named by a file URL, or by its manifest', () => {
  const folder = toolFolder({ run: 'true' });
  const sources = [pathToFileURL(folder), join(folder, 'pocket.json')].map((source) => pocketTool(source));
  expect(sources.flatMap((source) => [...source])).toMatchObject([{ name: 'program' }, { name: 'program' }]);
});

const valid = manifestOf({ run: 'true' });

test.each([
  ['{ "tool": ', /not JSON at line 1/],
  ['[]', /expected an object/],
  [' '.repeat(2 ** 20 + 1), /larger than/],
  [{ ...valid, entrypoint: { run: ' ' } }, /under "entrypoint": "run" must be a shell command/],
  [{ ...valid, tool: { name: 'a b' } }, /under "tool": "name" must be/],
  [{ ...valid, tool: { name: 'a', input_schema: {} } }, /"input_schema" is not one of the fields.*inputSchema/],
  [{ ...valid, tool: { name: 'a', inputSchema: { type: 'string' } } }, /must describe an object/],
  [{ ...valid, tool: { name: 'a', inputSchema: { maxProperties: '1' } } }, /json, under "inputSchema".*maxProperties/],
  [{ ...valid, auth: { auth_provider: 'github', scope: ['repo'] } }, /"scope" is not one of the fields/],
  [{ ...valid, variables: { LD_PRELOAD: '/tool/x.so' } }, /"variables" must be.*LD_/],
  [{ ...valid, variables: { A: 'a\0b' } }, /"variables" must be/],
])('bad manifest %# is refused at once', (manifest, message) => {
  expect(() => pocketTool(folderOf({ 'pocket.json': manifest }))).toThrow(message);
});

test.each([
  [{ aproval: true }, /"aproval" is not one of the fields/],
  [{ timeoutMs: -1 }, /"timeoutMs" must be/],
  [{ atMostOnce: true, attempts: 2 }, /has one attempt/],
  [{ build: { env: {} } }, /in "build": "env" is not/],
  [{ sandbox: false }, /"bubblewrap" or "none"/],
  [{ sandbox: 'none', network: false }, /only a sandbox can take the network away/],
])('the options %j are refused before anything is fetched', (options, message) => {
  expect(() => pocketTool('file:///nowhere.git', options)).toThrow(message);
});

test('a mount that is not there stops the tool from opening', async () => {
  await expect(program({ run: 'true' }, { mounts: ['/no/such'] }).open()).rejects.toThrow('"mounts" names /no/such');
});

test.each([
  [{}, false, 3],
  [{ network: true }, true, 1],
  [{ auth: { provider: 'github' } }, true, 1],
  [{ sandbox: 'none' }, true, 1],
  [{ network: true, attempts: 2 }, false, 2],
  [{ network: true, atMostOnce: false }, false, 3],
])('a program with %j is atMostOnce: %s', (options, atMostOnce, attempts) => {
  const [tool] = program({ run: 'true' }, options);
  expect(tool.internals.policy).toMatchObject({ atMostOnce, attempts });
});

test.each([
  ['pkg/__main__.py -v', 'python pkg/__main__.py -v', ['python']],
  ['./main.mjs', 'node ./main.mjs', ['node']],
  ['run.sh', 'sh run.sh', []],
  ['./executable.sh', './executable.sh', []],
  ['MODE=a.py ./app', 'MODE=a.py ./app', []],
  ['cd src && python3 main.py', 'cd src && python3 main.py', ['python']],
  ['MODE=fast exec python main.py', 'MODE=fast exec python main.py', ['python']],
  ['echo go on', 'echo go on', []],
])('the command %s runs as %s', (given, run, needs) => {
  expect(toRecipe({ platform: '', build: '', run: given }, [])).toEqual({ run, needs, steps: [] });
});

test.each([
  ['run.sh', 'file', '#!/bin/bash -e\r\n', 'bash -e run.sh'],
  ['./run.sh', 'file', '#!/usr/bin/env bash\n', 'bash ./run.sh'],
  ['run.sh', 'executable', '#!/bin/bash\n', 'bash run.sh'],
  ['./run.sh', 'executable', '#!/bin/bash\n', './run.sh'],
  ['./run.sh', 'file', 'echo hi\n', 'sh ./run.sh'],
  ['count', 'executable', '#!/opt/local/bin/python3\n', 'python3 count'],
  ['count', 'file', 'print(1)\n', 'python count'],
  ['count', 'executable', 'print(1)\n', 'python count'],
  ['make', 'folder', '', 'make'],
  ['count.pl', 'file', '#! /usr/bin/env -S perl -w\n', 'perl -w count.pl'],
  ['./count.py', 'executable', '#!/usr/bin/python3.6\n', 'python ./count.py'],
])('in a Python tool, the script %s (%s, %j) runs as %s', (given, kind, text, run) => {
  const entries = [{ path: given.replace('./', ''), kind, content: Buffer.from(text) }];
  expect(toRecipe({ platform: 'python', build: '', run: given }, entries).run).toBe(run);
});
