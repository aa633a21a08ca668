import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, vi } from 'vitest';
import { extract, runJob } from '../../../src/sources/builtin/parser/extract.js';
import * as parser from '../../../src/sources/builtin/parser/parse-apart.js';
import { reader } from '../../../src/sources/builtin/reader/reader.js';

/** Makes `<base>/root` with these files in it. A name that starts with "../" lands outside it. */
export async function folderWith(files: Record<string, string | Uint8Array> = {}) {
  const base = await mkdtemp(join(tmpdir(), 'pawl-reader-'));
  onTestFinished(() => rm(base, { recursive: true }));
  const root = join(base, 'root');
  await mkdir(root);
  for (const [name, data] of Object.entries(files)) {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), data);
  }
  return { base, root, ...readerOn({ root }) };
}

/** A new reader, which has seen nothing. */
export function readerOn(options) {
  const { internals } = reader(options);
  async function call(input, signal = new AbortController().signal) {
    expect(await internals.validate(input)).toMatchObject({ valid: true });
    return internals.execute(input, { signal });
  }
  return { call, open: (path: string) => call({ action: 'open', path }) };
}

/** What the parser makes of these bytes, without the cost of its process. */
export async function extracted(bytes: Uint8Array, claimed = 'text', charset?: string) {
  // The PDF parser takes over `console.warn`, as it has a thread to itself outside tests.
  const { warn } = console;
  try {
    return await extract({ bytes, claimed, charset });
  } finally {
    console.warn = warn;
  }
}

/**
 * Has a file's tests parse text and HTML in this process, which saves starting one for each document. A test that
 * calls the returned function gets real parser processes again.
 */
export function parseInProcess() {
  const { parseApart } = parser;
  let spy = vi.fn();
  beforeEach(() => {
    spy = vi.spyOn(parser, 'parseApart').mockImplementation(async (source, job, limits) => {
      const isPdf = Buffer.from(job.bytes.subarray(0, 5)).toString() === '%PDF-';
      const report = isPdf ? undefined : await runJob(job);
      return report?.kind === 'parsed' ? report.parsed : parseApart(source, job, limits);
    });
  });
  const restore = () => void spy.mockRestore();
  afterEach(restore);
  return restore;
}

/** The message of the `ToolError` that a call ends with. A parser that is called directly throws `Unreadable`. */
export async function refusalOf(call: Promise<unknown>, name = 'ToolError'): Promise<string> {
  const outcome = await call.catch((error) => error);
  expect(outcome).toMatchObject({ name });
  return outcome.message;
}
