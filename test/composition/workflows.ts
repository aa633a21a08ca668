import { jsonSchema, runAgent } from '../../src/workflows/index.js';

export { pawlAgent } from '../../src/workflows/index.js';

export function parent(agent, options) {
  return runAgent(agent, options);
}

export async function typed() {
  const counter = { name: 'tester', output: jsonSchema<number>({ type: 'number' }) };
  return (await runAgent(counter, { input: 'Count.' })).output;
}

export async function large(length) {
  return 'x'.repeat(length);
}
