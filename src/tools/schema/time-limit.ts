import { createContext, Script } from 'node:vm';
import { forgetCompilers } from './compilers.js';

/** Hundreds of times what a real schema takes, and well within an activity's heartbeat timeout. */
const MAX_SCHEMA_MS = 2_000;

let runner: { script: Script; context: { work?: () => unknown } } | undefined;

/**
 * Compiles or applies a stranger's schema, and throws if that holds the thread for too long. A few bytes can hold it
 * for years, by a `pattern` that backtracks or by `$ref`s that multiply, and only `vm` can interrupt such code.
 */
export function withinSchemaTime<T>(work: () => T): T {
  runner ??= { script: new Script('work()'), context: createContext() };
  const { script, context } = runner;
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout: MAX_SCHEMA_MS });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw cause;
    // An interruption skips `finally`, so it can leave a compiler half way through its own work.
    forgetCompilers();
    const advice = 'Look for a "pattern" with nested repeats, or for "$ref"s that multiply';
    throw new Error(`A tool’s schema took over ${MAX_SCHEMA_MS} ms to work through. ${advice}.`, { cause });
  } finally {
    context.work = undefined;
  }
}
