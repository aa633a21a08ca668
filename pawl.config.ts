/** The options of `startWorker`, for `pawl dev` and `pawl worker`. */
import type { WorkerOptions } from 'pawl/worker';
import { auditor } from './examples/licence-audit/agent.js';

export default { agents: [auditor], deps: { projectDir: process.cwd() } } satisfies WorkerOptions<typeof auditor>;
