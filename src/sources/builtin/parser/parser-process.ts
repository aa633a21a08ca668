/** The program of a parser process. It parses on a second thread, so that this one is always free to end it. */
import { Worker } from 'node:worker_threads';
import { MB } from '../bounds.js';
import type { Job, Report } from './job.js';

const MEMORY_CHECK_MS = 20;

// A worker that was killed cannot end its parsers. `process.exit` would wait for the other thread.
process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));

process.on('message', (job: Job) => {
  const thread = new Worker(new URL('./parser-thread.js', import.meta.url), {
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
});
