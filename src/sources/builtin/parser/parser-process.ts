/** The program of a parser process. It parses on a second thread, so that the main one is always free to end it. */
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { MB } from '../bounds.js';
import type { Job, Report } from './job.js';

const MEMORY_CHECK_MS = 20;

/** Runs on the main thread. It starts the second, watches the process's memory, and reports to the worker. */
function supervise(job: Job): void {
  const thread = new Worker(new URL(import.meta.url), {
    workerData: job,
    // A heap limit below the process's makes V8 collect its garbage before that counts against the document.
    resourceLimits: { maxOldGenerationSizeMb: (job.maxMemoryBytes / MB) * 0.75 },
  });
  const watch = setInterval(() => {
    if (process.memoryUsage.rss() > job.maxMemoryBytes) report({ kind: 'out_of_memory' });
  }, MEMORY_CHECK_MS);

  function report(message: Report): void {
    clearInterval(watch);
    process.send?.(message);
    void thread.terminate();
  }

  thread.once('message', report);
  thread.once('error', ({ code, name }: NodeJS.ErrnoException) => {
    report(code === 'ERR_WORKER_OUT_OF_MEMORY' ? { kind: 'out_of_memory' } : { kind: 'failed', message: code ?? name });
  });
}

if (isMainThread) {
  // A worker that was killed cannot end its parsers. `process.exit` would wait for the other thread.
  process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.on('message', supervise);
} else {
  // On a damaged file, PDF.js leaves promises rejected beside the one that it reports.
  process.on('unhandledRejection', () => {});
  // Only this thread loads the parsers.
  const { runJob } = await import('./extract.js');
  parentPort?.postMessage(await runJob(workerData as Job));
}
