import type { DoneMove } from '../core/calls.js';
import { isObject } from '../core/json.js';
import type { ResultInput } from '../core/protocol.js';
import { finish, type Outcome, validateArguments, withState } from '../tools/invoke.js';
import { toolContext } from './context.js';
import { requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';
import { runUserCode } from './user-code.js';

/** Asks an `atMostOnce` tool what became of a call. Gives `null` if it cannot tell. */
export async function lookUp(host: Host, input: ResultInput): Promise<DoneMove | null> {
  const tool = await requireTool(host, input);
  const outcome = await runUserCode(async (): Promise<Outcome | undefined> => {
    const admission = await validateArguments(tool, input.call.input);
    if (!admission.admitted) return undefined;
    const ctx = await toolContext(host, tool, input);
    const before = structuredClone(ctx.state);
    const found = await tool.internals.lookUp?.(admission.value, ctx);
    // Anything but a clear answer is left to a person. `{ result: await find(key) }` is not one if nothing was found.
    const { result, error }: Record<string, unknown> = isObject(found) ? found : {};
    if (result === undefined || result === null) return typeof error === 'string' ? { error } : undefined;
    return error ? undefined : withState(await finish(tool, result, ctx), tool, ctx, before);
  });
  return outcome ? keepResult(host, input, outcome) : null;
}
