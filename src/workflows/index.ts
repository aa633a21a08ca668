export { pawlAgent } from './run.js';
export { type RunAgentOptions, runAgent } from './run-agent.js';
