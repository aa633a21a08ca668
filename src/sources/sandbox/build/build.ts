import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import PQueue from 'p-queue';
import { messageOf } from '../../../errors/errors.js';
import type { Guard, GuardOptions } from '../../../net/address-guard.js';
import { redactor, secretsInVariables } from '../../../text/secrets.js';
import { BUILD_LIMITS } from '../bounds.js';
import { cachedFolder } from '../cache.js';
import { type Folders, type Job, type Sandbox, SYSTEM_PATH } from '../isolation/sandbox.js';
import type { Manifest } from '../manifest.js';
import type { PocketOptions } from '../options.js';
import { explainRefusal } from '../result.js';
import { takeSnapshot, writeSnapshot } from '../source/snapshot.js';
import { superviseFor } from '../supervise.js';
import { toEnvironment, type Variables } from '../variables.js';
import { APT_GET, listSystemPackages } from './apt-get.js';
import { indexesOf } from './indexes.js';
import { toRecipe } from './recipe.js';
import { findToolchain, type Toolchain } from './toolchains.js';

/** What every call of a built tool starts from. */
export type Built = Pick<Job, 'command' | 'folders' | 'mounts' | 'variables'>;

interface Order {
  folder: string;
  manifest: Manifest;
  sandbox: Sandbox;
  cache: string;
  guard: GuardOptions;
  /** With `mounts` resolved. */
  options: NonNullable<PocketOptions['build']>;
}

/** Raise it when the same source would be built differently. */
const LAYOUT_VERSION = 1;

/** A worker opens all its tools at once. */
const builds = new PQueue({ concurrency: Math.min(4, availableParallelism()) });

/** Builds a tool, unless the same files have been built with the same toolchains and settings. */
export function build(order: Order): Promise<Built> {
  return builds.add(() => buildNow(order));
}

async function buildNow(order: Order): Promise<Built> {
  const { folder, manifest, sandbox, cache } = order;
  const snapshot = await takeSnapshot(folder, cache);
  const recipe = toRecipe(manifest, snapshot.entries);
  const toolchains = await Promise.all(recipe.needs.map(findToolchain));
  const versions = toolchains.map(({ program, version }) => [program, version]);
  const key = [LAYOUT_VERSION, snapshot.hash, recipe, sandbox.name, process.arch, versions, ...settingsOf(order)];
  const entry = await cachedFolder(join(cache, 'builds'), key, async (draft) => {
    const folders = foldersIn(draft);
    await writeSnapshot(snapshot, folders.tool);
    await mkdir(join(folders.env, 'bin'), { recursive: true });
    await runSteps(order, folders, toolchains, recipe.steps);
  });
  return { command: recipe.run, ...surroundings(sandbox, foldersIn(entry), toolchains, false) };
}

/** A variable or a mount can change what is built. A secret is left out, or each new token would cost a build. */
function settingsOf({ options }: Order): string[] {
  const given = toEnvironment(options.variables);
  const redact = redactor(secretsInVariables(given));
  const variables = Object.entries(given).map(([name, value]) => `${name}=${redact(value)}`);
  return [...variables.sort(), ...(options.mounts ?? [])];
}

async function runSteps(order: Order, folders: Folders, toolchains: Toolchain[], steps: string[]): Promise<void> {
  const { sandbox, options } = order;
  const { memoryMb = BUILD_LIMITS.memoryMb, scratchMb = BUILD_LIMITS.scratchMb } = options;
  const base = surroundings(sandbox, folders, toolchains, true);
  const given = toEnvironment(options.variables);
  const variables: Variables = { ...base.variables, ...given };
  if (/\bapt-get\b/.test(order.manifest.build)) {
    await writeFile(join(folders.env, 'bin', 'apt-get'), APT_GET, { mode: 0o755 });
    await writeFile(join(folders.env, 'bin', 'apt-get.list'), await listSystemPackages());
  }
  const python = toolchains.find(({ name }) => name === 'python');
  if (python) Object.assign(variables, { PAWL_PYTHON: python.program, PAWL_ENV: sandbox.view(folders).env });
  // pip takes seconds to install, and only a build can use it.
  const venv = `"$PAWL_PYTHON" -m venv ${steps.length === 0 ? '--without-pip ' : ''}"$PAWL_ENV"`;
  const all = python ? [venv, ...steps] : steps;
  if (all.length === 0) return;

  // Compilers and installers explain themselves on either stream.
  const command = ['exec >&2', ...all.map((step) => `(${step}\n) || exit`)].join('\n');
  const mounts = [...base.mounts, ...(options.mounts ?? [])];
  const network = steps.length > 0 ? await guardOf(order, given) : undefined;
  if (network) await sandbox.checkNetwork?.();
  const job = { command, folders, isBuild: true, mounts, variables, network, memoryMb, scratchMb };
  const timeoutMs = options.timeoutMs ?? BUILD_LIMITS.timeoutMs;
  const ending = await superviseFor(timeoutMs, () => sandbox.start(job), secretsInVariables(given)).catch(
    (error: unknown) => {
      throw new Error(`its build failed: ${messageOf(error)}. If it needs longer, raise "build.timeoutMs"`);
    },
  );
  const { code, stderr } = ending;
  if (code === 0) return;
  const used = toolchains.map(({ program, version }) => `${program} (${version})`).join(', ');
  const advice = 'If a download failed, name a mirror or a proxy in "build.variables"';
  const notes = [used && `It used the worker’s ${used}.`, explainRefusal(ending), advice].filter(Boolean);
  throw new Error(`its build exited with code ${code}:\n${stderr}\n${notes.join(' ')}`);
}

/** Only the operator's options can name an index that is trusted. The tool's own files cannot. */
async function guardOf({ guard, options }: Order, given: Variables): Promise<Guard> {
  const allow = [...(guard.allow ?? []), ...(options.allow ?? [])];
  return { ...guard, allow, trusted: await indexesOf(given, options.mounts) };
}

function foldersIn(entry: string): Folders {
  return { tool: join(entry, 'tool'), env: join(entry, 'env') };
}

function surroundings(
  sandbox: Sandbox,
  folders: Folders,
  toolchains: Toolchain[],
  isBuild: boolean,
): Omit<Built, 'command'> {
  const { env } = sandbox.view(folders);
  // A system folder that came early would hide a toolchain that is installed elsewhere.
  const own = toolchains.map(({ program }) => dirname(program)).filter((path) => !SYSTEM_PATH.includes(path));
  const variables = { PATH: [join(env, 'bin'), ...own, ...SYSTEM_PATH].join(':'), LANG: 'C.UTF-8' };
  for (const toolchain of toolchains) Object.assign(variables, toolchain.variables(env, isBuild));
  return { folders, mounts: toolchains.flatMap(({ mounts }) => mounts), variables };
}
