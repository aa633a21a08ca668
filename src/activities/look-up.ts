import type { DoneMove } from '../core/calls.js';
import { isObject } from '../core/json.js';
import type { ResultInput } from '../core/protocol.js';
import { validateArguments } from './admit.js';
import { toolContext } from './context.js';
import { type Host, toolOf } from './host.js';
import { keepResult } from './keep-result.js';
import { runUserCode } from './user-code.js';

/** Asks an `atMostOnce` tool what became of a call. Gives `null` if it cannot tell. */
export async function lookUp(host: Host, input: ResultInput): Promise<DoneMove | null> {
  const tool = toolOf(host.agent(input.run.agent), input.call.name);
  const outcome = await runUserCode(async () => {
    const admission = await validateArguments(tool, input.call.input);
    return admission.admitted ? tool.internals.lookUp?.(admission.value, await toolContext(host, input)) : undefined;
  });
  // Anything but a clear answer is left to a person. `{ result: await find(key) }` is not one if nothing was found.
  const { result, error }: Record<string, unknown> = isObject(outcome) ? outcome : {};
  const isFound = result !== undefined && result !== null;
  if (isFound && !error) return keepResult(host, input, { result });
  return !isFound && typeof error === 'string' ? keepResult(host, input, { error }) : null;
}
