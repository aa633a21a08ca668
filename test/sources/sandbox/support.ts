import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import which from 'which';
import { pocketTool } from '../../../src/index.js';
import { callAlone } from '../../../src/tools/call-alone.js';
import { lacks } from '../../support/needs.js';

export const lacksProgram = (name) => lacks(which.sync(name, { nothrow: true }), `Put ${name} on the PATH.`);
export const noBubblewrap = lacksProgram('bwrap');

/** A folder with these files, which is removed after the test. A value that is not text is written as JSON. */
export function folderOf(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(
      join(folder, path),
      typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
    );
  }
  return folder;
}

export function manifestOf({ run, build, ...rest }) {
  return { tool: { name: 'program', description: 'A program.' }, entrypoint: { run, build }, ...rest };
}

export function toolFolder({ files, ...manifest }) {
  return folderOf({ 'pocket.json': manifestOf(manifest), ...files });
}

/** A source with a cache of its own. */
export function program(definition, options = {}) {
  return pocketTool(toolFolder(definition), { cacheDir: folderOf(), ...options });
}

export async function call(source, input = {}, ctx = {}) {
  await source.open();
  const { content, isError } = await callAlone([...source][0], input, ctx);
  return { content, isError };
}

/** What a shell command gives the model. */
export async function outputOf(run, options = {}, ctx = {}) {
  return (await call(program({ run }, options), {}, ctx)).content;
}

/** The option that lets a program reach such a server as `serverOf` starts. */
export const allow = ['127.0.0.1'];

/** A server on loopback that keeps its requests. */
export async function serverOf(respond = () => 'reached') {
  const requests = [];
  const server = createServer(async (request, response) => {
    const seen = { url: request.url, headers: request.headers, body: await text(request) };
    requests.push(seen);
    response.end(await respond(seen, response));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** A shell command that prints what a URL answers. */
export const get = (url) =>
  `node -e 'fetch(process.argv[1]).then((r) => r.text()).then(console.log, (e) => { console.error(e.cause.code); process.exit(1) })' ${url}`;

/** The command lines on this host that hold a text. */
export function commandLinesWith(part) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      return /^\d+$/.test(pid) && line.includes(part) ? [line] : [];
    } catch {
      return [];
    }
  });
}

/** A time to sleep that no other test uses, by which to find the process. */
export const uniqueSeconds = () => `600.${String(Math.random()).slice(2, 12)}`;
