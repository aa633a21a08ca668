import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { ToolError } from '../tool-error.js';
import { HTML_OPTIONS } from './html-text.js';

const MAX_CONVERSION_MS = 15_000;
const MAX_HEAP_MB = 512;
/** Nested quotes and lists indent every line, so the text can be far longer than its page. */
const MAX_TEXT_LENGTH = 50_000_000;

/**
 * Given as text, so that it starts in the same way from the build and from TypeScript sources. It answers `null`
 * for a page that the converter throws on, which a retry would not mend.
 */
const PROGRAM = `
  const { parentPort, workerData: { library, html, options } } = require('node:worker_threads');
  const { convert } = require(library);
  try {
    const text = convert(html, options);
    parentPort.postMessage(text.length > ${MAX_TEXT_LENGTH} ? null : text);
  } catch {
    parentPort.postMessage(null);
  }
`;

/** Does what `htmlToText` does in a thread of its own, which is ended if the page takes too much time or memory. */
export async function htmlToTextInThread(
  html: string,
  signal: AbortSignal,
  timeoutMs: number = MAX_CONVERSION_MS,
): Promise<string> {
  signal.throwIfAborted();
  const thread = new Worker(PROGRAM, {
    eval: true,
    // The process's own flags could load other code, or have the program read as an ES module.
    execArgv: [],
    env: {},
    workerData: { library: createRequire(import.meta.url).resolve('html-to-text'), html, options: HTML_OPTIONS },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  const tooComplex = new ToolError('The page is too large or complex to turn into text. Try another URL.');
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal.addEventListener('abort', abort);
  try {
    const [text] = (await once(thread, 'message', { signal: stop.signal })) as [string | null];
    if (text === null) throw tooComplex;
    return text;
  } catch (error) {
    signal.throwIfAborted();
    const isOutOfMemory = (error as NodeJS.ErrnoException).code === 'ERR_WORKER_OUT_OF_MEMORY';
    throw stop.signal.aborted || isOutOfMemory ? tooComplex : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
    // An error that came as the thread ended would otherwise have no listener, and end the process.
    await thread.on('error', () => {}).terminate();
  }
}
