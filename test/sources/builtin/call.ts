import { expect } from 'vitest';

/** Validates and runs one call. Unlike a result for the model, what it throws shows whether Temporal would retry. */
export async function call(tool, input, signal = new AbortController().signal) {
  const checked = await tool.internals.validate(input);
  if (!checked.valid) throw new Error(`Invalid arguments: ${checked.problems}`);
  return tool.internals.execute(checked.value, { signal });
}

export function refusal(text) {
  return { name: 'ToolError', message: expect.stringContaining(text) };
}

export function retryable(text) {
  return { name: 'Error', message: expect.stringContaining(text) };
}
