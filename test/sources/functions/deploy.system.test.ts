import { existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { functionTools } from '../../../src/index.js';
import { callTool } from '../../../src/testing/call-tool.js';
import { project, refusal, tsconfig } from './project.js';

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

const FILES = {
  'tsconfig.json': tsconfig({ rootDir: 'src', outDir: 'dist' }),
  'src/unit.ts': `export type Unit = 'km' | 'mi';\n`,
  'src/tools.ts': `import type { Unit } from './unit.js';\nexport const walk = (unit: Unit) => 'one ' + unit;\n`,
  'dist/tools.js': `export const walk = (unit) => 'one ' + unit;\n`,
};
const unitsOf = (path: string) => [...functionTools(path)][0].schema.properties.unit.enum;

/** It calls the first tool, and prints the result, the choices and the compilers that were loaded. */
const MAIN = `
  import { createRequire } from 'node:module';
  import { functionTools } from 'pawl';
  const source = functionTools(new URL('./tools.js', import.meta.url));
  await source.open();
  const [{ schema, internals }] = source;
  const result = await internals.execute({ unit: 'km' }, { signal: new AbortController().signal });
  const paths = Object.keys(createRequire(import.meta.url).cache);
  const loaded = ['ts-morph', 'typescript', 'esbuild'].filter((name) => paths.some((path) => path.includes('/' + name + '/')));
  console.log(JSON.stringify({ result, units: schema.properties.unit.enum, loaded }));`;

test.concurrent('one line serves development under plain node, and production with no source and no compiler', async () => {
  const app = project({ ...FILES, 'src/main.js': MAIN, 'dist/main.js': MAIN });
  const expected = { result: 'one km', units: ['km', 'mi'] };
  const development = await app.node('src/main.js');
  expect(JSON.parse(development.output)).toEqual({ ...expected, loaded: expect.arrayContaining(['ts-morph']) });

  expect(await app.pawl('build', 'src/tools.ts')).toMatchObject({
    code: 0,
    output: 'Wrote dist/tools.pawl.json: walk\n',
  });
  rmSync(app.path('src'), { recursive: true });

  expect(JSON.parse((await app.node('dist/main.js')).output)).toEqual({ ...expected, loaded: [] });
});

test.concurrent.for(['module', 'commonjs'])(
  'under tsx, a %s project shares the module with its tools',
  async (type) => {
    const app = project({
      'package.json': JSON.stringify({ type }),
      'tools.ts': 'export const seen: string[] = [];\nexport default function see(word: string) { seen.push(word); }',
      'main.ts': `
      import { seen } from './tools.js';
      import('pawl').then(async ({ functionTools }) => {
        const [see] = functionTools('tools.ts');
        await see.internals.execute({ word: 'hello' }, { signal: new AbortController().signal });
        console.log(seen.join());
      });`,
    });
    app.build('tools.ts');
    expect(await app.node('--import', TSX, 'main.ts')).toMatchObject({ code: 0, output: 'hello\n' });
  },
);

describe('a manifest', () => {
  test('that is missing names the command that writes it', () => {
    const app = project(FILES);
    expect(() => unitsOf(app.path('dist/tools.js'))).toThrow(
      refusal(/tools\.pawl\.json, which is missing. Run "npx pawl build/),
    );
  });

  test('is refused once an imported type has changed, but not for a change of line endings', () => {
    const app = project(FILES);
    app.build('src/tools.ts');
    app.write('src/unit.ts', `\uFEFF${FILES['src/unit.ts'].replace('\n', '\r\n')}`);
    expect(unitsOf(app.path('dist/tools.js'))).toEqual(['km', 'mi']);

    app.write('src/unit.ts', `export type Unit = 'km';`);
    expect(() => unitsOf(app.path('dist/tools.js'))).toThrow(
      refusal(/out of date, as .*unit\.ts has changed. Run "npx pawl build .*tools\.ts/),
    );
  });

  test('is refused once a package or an extended tsconfig.json has changed', () => {
    const files = {
      'tsconfig.json': '{ "extends": "./base.json" }',
      'base.json': FILES['tsconfig.json'],
      'src/unit.ts': `export type { Unit } from '@acme/units';`,
      'node_modules/@acme/units/package.json': '{ "version": "1.0.0" }',
      'node_modules/@acme/units/index.d.ts': FILES['src/unit.ts'],
    };
    const app = project({ ...FILES, ...files });
    app.build('src/tools.ts');
    for (const name of ['node_modules/@acme/units/package.json', 'base.json']) {
      app.write(name, '{}');
      expect(() => unitsOf(app.path('dist/tools.js'))).toThrow(refusal(`${name} has changed`));
      app.write(name, files[name]);
    }
  });

  test('that is stale gives way to the source beside it', () => {
    const app = project(FILES);
    app.build('src/tools.ts', 'src');
    app.write('src/unit.ts', `export type Unit = 'm';`);
    expect(unitsOf(app.path('src/tools.js'))).toEqual(['m']);
  });

  test('is read with a BOM and CRLF, and refused if damaged or of another version', () => {
    const app = project(FILES);
    const { text } = app.build('src/tools.ts');
    const read = (manifest: string) => () => {
      app.write('dist/tools.pawl.json', manifest);
      return unitsOf(app.path('dist/tools.js'));
    };
    expect(read(`\uFEFF${text.replaceAll('\n', '\r\n')}`)()).toEqual(['km', 'mi']);
    expect(read(text.replace('"version": 1', '"version": 2'))).toThrow(refusal('has version 2, and this Pawl reads'));
    for (const damaged of [text.slice(0, 200), 'null', text.replace('"field"', '"other"')]) {
      expect(read(damaged)).toThrow(refusal(/is damaged.* Run "npx pawl build/));
    }
    expect(read(' '.repeat(16_000_001))).toThrow(refusal('is larger than 16000000 bytes'));
  });

  test('that lists a function which the compiled module lacks fails when it is opened', async () => {
    const app = project({ ...FILES, 'dist/tools.js': 'export const run = () => 1;' });
    app.build('src/tools.ts');
    await expect(functionTools(app.path('dist/tools.js')).open()).rejects.toThrow(
      refusal('does not export the function "walk"'),
    );
  });
});

describe('a schema never runs against other code', () => {
  const sourceOf = (list: string) => `export function transfer(${list}) {\n  return from + ' pays ' + to;\n}\n`;
  const [OLD_TS, NEW_TS] = ['from: string, to: string', 'to: string, from: string'].map(sourceOf);
  const [OLD_JS, NEW_JS] = ['from, to', 'to, from'].map(sourceOf);
  async function transfer(app) {
    const [tool] = functionTools(app.path('tools.js'));
    return (await callTool(tool, { from: 'alice', to: 'bob' })).content;
  }

  test.for([true, false])('a changed source runs, and not the file compiled before (manifest: %s)', async (isBuilt) => {
    const app = project({ 'tools.ts': OLD_TS, 'tools.js': OLD_JS });
    if (isBuilt) app.build('tools.ts');
    app.write('tools.ts', NEW_TS);
    expect(await transfer(app)).toBe('alice pays bob');
  });

  test('the source runs beside a compiled file that the manifest does not know', async () => {
    const app = project({ 'tools.ts': OLD_TS });
    expect(app.build('tools.ts').isCompiled).toBe(false);
    app.write('tools.js', NEW_JS);
    expect(await transfer(app)).toBe('alice pays bob');
  });

  test.for(['tools', 'bank'])('%s.js is refused once compiled again, but not for its line endings', async (name) => {
    const barrel = `export * from './bank.js';`;
    const app = project({ 'tools.ts': barrel, 'tools.js': barrel, [`${name}.ts`]: OLD_TS, [`${name}.js`]: OLD_JS });
    app.build('tools.ts');
    rmSync(app.path('tools.ts'));
    app.write(`${name}.js`, OLD_JS.replaceAll('\n', '\r\n'));
    expect(await transfer(app)).toBe('alice pays bob');

    app.write(`${name}.js`, NEW_JS);
    await expect(transfer(app)).rejects.toThrow(
      refusal(`${name}.js has changed. Run "npx pawl build ${app.path('tools.ts')}`),
    );
  });

  test('no manifest is made for a file compiled from an earlier source', () => {
    const app = project({ 'tools.ts': OLD_TS, 'tools.js': OLD_JS });
    utimesSync(app.path('tools.js'), 0, 0);
    expect(app.build('tools.ts').isCompiled).toBe(true);
    app.write('tools.ts', NEW_TS);
    expect(() => app.build('tools.ts')).toThrow(refusal(/tools\.js is older than .* Compile it again/));
  });
});

describe('pawl build', () => {
  test('finds the compiled file when tsconfig.json sets no root', () => {
    const app = project({ ...FILES, 'tsconfig.json': tsconfig({ outDir: 'dist' }) });
    expect(app.build('src/tools.ts').path).toBe(app.path('dist/tools.pawl.json'));
    rmSync(app.path('dist'), { recursive: true });
    expect(() => app.build('src/tools.ts')).toThrow('name the folder with --out-dir');
  });

  test.concurrent('warns of a function that needs options, and writes no absolute path', async () => {
    const app = project({ ...FILES, 'src/dates.ts': 'export const age = (born: Date) => 1;' });
    const { code, output } = await app.pawl('build', 'src/tools.ts', 'src/dates.ts', '--out-dir', 'out');
    expect([code, output]).toEqual([0, expect.stringContaining('Warning: function "age": parameter "born"')]);
    expect(readFileSync(app.path('out/tools.pawl.json'), 'utf8')).not.toContain(app.dir);
  });

  test.concurrent('writes nothing if two modules would share a manifest', async () => {
    const app = project({ ...FILES, 'other/tools.ts': 'export const run = () => 1;' });
    const { code, output } = await app.pawl('build', 'src/tools.ts', 'other/tools.ts', '--out-dir', 'out');
    expect([code, output, existsSync(app.path('out'))]).toEqual([1, expect.stringContaining('would share'), false]);
  });
});
