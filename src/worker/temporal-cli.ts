import { execFile } from 'node:child_process';
import { copyFile, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import which from 'which';
import { messageOf, PawlError } from '../errors/errors.js';
import { preview } from '../text/fit.js';

/** Puts the CLI somewhere in an empty folder, and gives its path. */
type Installer = (folder: string) => Promise<string>;

const EXECUTABLE = process.platform === 'win32' ? 'temporal.exe' : 'temporal';
const INSTALL_TIMEOUT_MS = 10 * 60_000;

/** Finds Temporal's CLI in `PAWL_TEMPORAL_CLI`, on the `PATH` or in Pawl's cache, or else installs it in that cache. */
export async function findTemporalCli({
  env = process.env,
  cache = envPaths('pawl', { suffix: '' }).cache,
  installers = { 'conda-forge': fromCondaForge, 'the Temporal SDK’s download': fromSdk },
}: {
  env?: NodeJS.ProcessEnv;
  cache?: string;
  installers?: Record<string, Installer>;
} = {}): Promise<string> {
  const named = env.PAWL_TEMPORAL_CLI;
  const cached = join(cache, EXECUTABLE);
  for (const candidate of named ? [named] : ['temporal', cached]) {
    const found = await which(candidate, { nothrow: true, path: env.PATH });
    if (found) return found;
  }
  if (named)
    throw new PawlError(
      'dev_server_failed',
      `PAWL_TEMPORAL_CLI is "${named}", which is not a program. Correct or unset it.`,
    );

  process.stderr.write(`Installing the Temporal CLI in ${cache}. This happens once.\n`);
  const faults: string[] = [];
  for (const [source, installer] of Object.entries(installers)) {
    try {
      return await install(installer, cache, cached);
    } catch (error) {
      faults.push(`${source}: ${preview(messageOf(error), 300)}`);
    }
  }
  throw new PawlError(
    'dev_server_failed',
    `The Temporal CLI was not found, and could not be installed (${faults.join('; ')}). Install it with ` +
      '"brew install temporal" or from https://docs.temporal.io/cli, and put it on the PATH or in PAWL_TEMPORAL_CLI.',
  );
}

/** The program appears whole or not at all, so two processes can install it at once. */
async function install(installer: Installer, cache: string, target: string): Promise<string> {
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'install-'));
  try {
    const copy = join(folder, 'copy');
    await copyFile(await installer(folder), copy);
    await rename(copy, target);
    return target;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function fromCondaForge(folder: string): Promise<string> {
  const prefix = join(folder, 'env');
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  await promisify(execFile)(await which('micromamba'), [...args, 'temporalio-cli'], { timeout: INSTALL_TIMEOUT_MS });
  return which('temporal', { path: join(prefix, 'bin') });
}

/** The SDK downloads the CLI only as a part of starting a server. */
async function fromSdk(folder: string): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const executable = { type: 'cached-download', downloadDir: folder } as const;
  await (await TestWorkflowEnvironment.createLocal({ server: { executable } })).teardown();
  const [file = EXECUTABLE] = await readdir(folder);
  return join(folder, file);
}
