import type { RunResult } from '../core/result.js';
import type { TurnRequest } from '../core/start.js';
import { pawlAgent as workflow } from './run.js';

// A module that workflows import cannot take this from the other entries, which load Node's modules.
export { jsonSchema } from '../core/schema-types.js';
export { type RunAgentOptions, runAgent } from './run-agent.js';

/** The workflow behind every agent. Export it beside your own, for a worker with `PawlPlugin`. */
export const pawlAgent: (start: TurnRequest & { agent: string }) => Promise<RunResult> = workflow;
