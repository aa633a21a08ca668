import type { DoneMove } from '../core/calls.js';
import { isObject } from '../json/values.js';
import type { LookUpInput } from '../protocol/activities.js';
import { validateArguments } from '../tools/admission.js';
import type { ToolContext } from '../tools/context.js';
import { conceal, concealError, finish, type Outcome, withState } from '../tools/invoke.js';
import type { Tool } from '../tools/tool.js';
import { SignInNeeded } from '../tools/tool-error.js';
import { toolContext } from './context.js';
import { requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';
import { runUserCode } from './user-code.js';

const TIMEOUT_MS = 60_000;

/** Asks an `atMostOnce` tool what became of a call. Gives `null` if it cannot tell. */
export async function lookUp(host: Host, input: LookUpInput): Promise<DoneMove | null> {
  const tool = await requireTool(host, input);
  const { auth } = tool.internals;
  const outcome = await runUserCode(async (): Promise<Outcome | undefined> => {
    const admission = await validateArguments(tool, input.call.input);
    if (!admission.admitted) return undefined;
    const ctx = await toolContext(host, tool, input);
    if (!auth) return ask(tool, admission.value, ctx);
    return host.gate.withToken(auth, ctx, (token, tokenInfo) =>
      ask(tool, admission.value, { ...ctx, token, tokenInfo }).then(
        (found) => found && conceal(found, token),
        (error: unknown) => Promise.reject(concealError(error, token)),
      ),
    );
  }, TIMEOUT_MS).catch((error: unknown) => (error instanceof SignInNeeded ? undefined : Promise.reject(error)));
  // A service that has not heard of the call may yet do so, if the tool is still running.
  const isSure = outcome && !(input.isRunning && 'error' in outcome);
  return isSure ? keepResult(host, input, outcome, { isAnswer: true }) : null;
}

async function ask(tool: Tool, value: unknown, ctx: ToolContext): Promise<Outcome | undefined> {
  const before = structuredClone(ctx.state);
  const found = await tool.internals.lookUp?.(value, ctx);
  // Anything but a clear answer is left to a person. `{ result: await find(key) }` is not one if nothing was found.
  const { result, error }: Record<string, unknown> = isObject(found) ? found : {};
  if (result === undefined || result === null) return typeof error === 'string' ? { error } : undefined;
  if (error) return undefined;
  const outcome = withState(await finish(tool, result, ctx), tool, ctx, before);
  // What the attempt did to the state was lost with it, so only the look-up can count the call.
  return outcome.state === undefined ? { ...outcome, isUncounted: true } : outcome;
}
