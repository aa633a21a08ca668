/** What programs are written against. After adding to it, run `npm test -- test/api --update`, and read the diff. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BACKLOG_SIGNALS } from '../../src/core/backlog.js';
import { ANSWER_SIGNALS } from '../../src/core/pause-kinds.js';
import { WORKFLOW_TYPE } from '../../src/protocol/activities.js';
import { RELAY_SIGNAL } from '../../src/protocol/relay.js';
import { SEARCH_ATTRIBUTES } from '../../src/protocol/search-attributes.js';
import { createHandler } from '../../src/server/index.js';
import { describeDeclarations } from './declarations.js';

const { report, unreachable } = describeDeclarations();

test('every type that a public signature reaches can be imported', () => {
  expect(unreachable).toEqual([]);
});

test('the exports and their types are as reported, with no any', async () => {
  await expect(report).toMatchFileSnapshot('../../api/types.txt');
  expect(report.match(/.*\bany\b.*/g)).toBeNull();
});

test('the HTTP API is as reported', async () => {
  const handler = createHandler({ pawl: { internals: { starters: {} } }, authenticate: () => undefined });
  const { info, ...document } = await (await handler(new Request('http://localhost/openapi.json'))).json();
  const isProse = (key, value) => ['description', 'summary'].includes(key) && typeof value === 'string';
  const report = JSON.stringify(document, (key, value) => (isProse(key, value) ? undefined : value), 1);
  await expect(`${report}\n`).toMatchFileSnapshot('../../api/http.txt');
});

test('the commands and their flags are as reported', async () => {
  const help = async (...words) =>
    (await promisify(execFile)(process.execPath, ['dist/cli/main.js', ...words, '--help'])).stdout;
  const pages = await Promise.all((await help()).match(/(?<=^ {2})(?!help)[a-z]+(?= )/gm).map((name) => help(name)));
  const lines = pages.flatMap((page) => page.match(/^Usage: .*|^ {2}-\S+( \S+)*/gm));
  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('../../api/commands.txt');
});

test('the names that Temporal’s own tools use are as reported', async () => {
  const lines = [
    `workflow ${WORKFLOW_TYPE}`,
    ...[...ANSWER_SIGNALS, ...Object.keys(BACKLOG_SIGNALS), RELAY_SIGNAL].map((name) => `signal ${name}`),
    ...readFileSync('src/protocol/activities.ts', 'utf8')
      .match(/(?<=^ {2}')pawl\.\w+(?='\()/gm)
      .map((name) => `activity ${name}`),
    ...Object.values(SEARCH_ATTRIBUTES).map(({ name, type }) => `search attribute ${name} ${type}`),
  ];
  await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('../../api/temporal.txt');
});
