import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isPawlError, messageOf, PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import type { SignInOptions } from '../server/sign-in.js';
import type { WorkerOptions } from '../worker/start-worker.js';

export const DEFAULT_CONFIG = 'pawl.config.ts';

const EXAMPLE = '"export default { agents: [myAgent] }"';

export type Config = WorkerOptions & {
  /** How `pawl serve` and `pawl dev` know a browser. It is `false` if another service answers the callback. */
  signIn?: Pick<SignInOptions, 'user'> | false;
};

/** Imports a TypeScript or JavaScript module that exports the options of `startWorker`, by default or by name. */
export async function loadConfig(file: string): Promise<Config> {
  const path = resolve(file);
  if (!existsSync(path)) {
    throw new PawlError(
      'invalid_argument',
      `There is no ${path}. Create it with ${EXAMPLE}, or name another with --config.`,
    );
  }
  await preloadPawl(path);
  (await import('tsx/esm/api')).register();
  (await import('tsx/cjs/api')).register();
  let exported: unknown = await import(pathToFileURL(path).href).catch((cause: unknown) => {
    throw new PawlError('invalid_definition', `Cannot load ${path}: ${describe(cause)}`, { cause });
  });
  // `signIn` may be exported beside the default, which `startWorker` can then take as it is.
  let signIn: unknown;
  // In a CommonJS project, the default export is inside the module's own.
  while (isObject(exported) && 'default' in exported) {
    signIn ??= exported.signIn;
    exported = exported.default;
  }
  if (isObject(exported) && 'agents' in exported) return { signIn, ...exported } as unknown as Config;
  throw new PawlError('invalid_definition', `${path} exports no agents. It should end with ${EXAMPLE}.`);
}

/**
 * Every module that loads after tsx is registered passes through its hooks, which nearly doubles a command's start. So
 * the copy of Pawl that the config is about to import loads first. A CommonJS config would not use what this loads.
 */
async function preloadPawl(configPath: string): Promise<void> {
  const require = createRequire(configPath);
  try {
    if (require('./package.json').type === 'module') await import(pathToFileURL(require.resolve('pawl')).href);
  } catch {
    // If the config meets the same fault, that is reported with its name.
  }
}

/** A fault in the user's own code is found by its stack. */
function describe(error: unknown): string {
  return error instanceof Error && !isPawlError(error) && error.stack ? error.stack : messageOf(error);
}
