import { runAgent } from '../../src/workflows/index.js';

export { pawlAgent } from '../../src/workflows/index.js';

export function parent(agent, options) {
  return runAgent(agent, options);
}

export async function large(length) {
  return 'x'.repeat(length);
}
