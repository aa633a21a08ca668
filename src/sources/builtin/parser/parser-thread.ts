/** The program of a parser's second thread. It does one job. */
import { createHash } from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import { isToolError } from '../../../tools/tool-error.js';
import { extract } from './extract.js';
import type { Job, Report } from './job.js';

async function run(job: Job): Promise<Report> {
  try {
    const extracted = await extract(job);
    const digest = createHash('sha256').update(extracted.text).digest('hex').slice(0, 12);
    return { kind: 'parsed', parsed: { ...extracted, digest } };
  } catch (error) {
    if (isToolError(error)) return { kind: 'refused', reason: error.message };
    throw error;
  }
}

// On a damaged file, PDF.js leaves promises rejected beside the one that it reports.
process.on('unhandledRejection', () => {});
parentPort?.postMessage(await run(workerData as Job));
