import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import PQueue from 'p-queue';
import { messageOf } from '../../../errors/errors.js';
import { redactor, secretsInVariables } from '../../../text/secrets.js';
import { BUILD_LIMITS, SYSTEM_PATH } from '../bounds.js';
import { cachedFolder } from '../cache.js';
import { asSeenIn, type Folders, foldersIn, placeBuild } from '../folders.js';
import { type Isolation, networkOfBuild } from '../isolation/choose.js';
import type { Manifest } from '../manifest.js';
import type { PocketOptions } from '../options.js';
import { explainRefusal } from '../result.js';
import type { SandboxNetwork } from '../sandbox.js';
import { takeSnapshot, writeSnapshot } from '../source/snapshot.js';
import { type Ending, inSandbox, type Script, superviseFor } from '../supervise.js';
import { toEnvironment, type Variables } from '../variables.js';
import { indexesOf } from './indexes.js';
import { type Recipe, toRecipe } from './recipe.js';
import { APT_GET, findToolchain, listSystemPackages, type Toolchain } from './toolchains.js';

/** What every call of a built tool starts from. */
export type Built = Pick<Script, 'script' | 'cwd' | 'mounts' | 'variables'>;

interface BuildRequest extends Isolation {
  folder: string;
  manifest: Manifest;
  cache: string;
  /** The build's own options, with `mounts` resolved. */
  options: NonNullable<PocketOptions['build']>;
  /** The paths that calls may read. */
  callMounts: readonly string[];
}

interface Plan {
  toolchains: Toolchain[];
  steps: string[];
  network: SandboxNetwork;
  /** Whether the steps must do without the network, because the sandbox cannot guard one. */
  isCutOff: boolean;
}

/** Raise this number when the same source would be built differently. */
const LAYOUT_VERSION = 1;

/** A worker opens all its tools at once. */
const builds = new PQueue({ concurrency: Math.min(4, availableParallelism()) });

/** Builds a tool, unless the same files have been built with the same toolchains and settings. */
export function build(request: BuildRequest): Promise<Built> {
  return builds.add(() => buildNow(request));
}

async function buildNow(request: BuildRequest): Promise<Built> {
  const { folder, manifest, sandbox, cache } = request;
  const snapshot = await takeSnapshot(folder, cache);
  const recipe = toRecipe(manifest, snapshot.entries);
  const plan = await toPlan(request, recipe);
  const { toolchains } = plan;
  const versions = toolchains.map(({ program, version }) => [program, version]);
  const settings = [...settingsOf(request), ...(plan.isCutOff ? ['offline'] : [])];
  const key = [LAYOUT_VERSION, snapshot.hash, recipe, sandbox.name, process.arch, versions, ...settings];
  const entry = await cachedFolder(join(cache, 'builds'), key, async (draft) => {
    const folders = foldersIn(draft);
    await writeSnapshot(snapshot, folders.tool);
    await mkdir(join(folders.env, 'bin'), { recursive: true });
    await runSteps(request, folders, plan);
  });
  const folders = foldersIn(entry);
  const paths = [...toolchains.flatMap(({ mounts }) => mounts), ...request.callMounts];
  const variables = variablesFor(toolchains, asSeenIn(sandbox, folders), false);
  return { script: recipe.run, variables, ...placeBuild(sandbox, folders, { paths }) };
}

async function toPlan(request: BuildRequest, { needs, steps }: Recipe): Promise<Plan> {
  const { allow = [], variables, mounts } = request.options;
  const toolchains = await Promise.all(needs.map(findToolchain));
  if (steps.length === 0) return { toolchains, steps, network: networkOfBuild(request), isCutOff: false };
  // Only the operator's options can name an index that is trusted. The tool's own files cannot.
  const network = networkOfBuild(request, { allow, indexes: indexesOf(toEnvironment(variables), mounts) });
  return { toolchains, steps, network, isCutOff: network.kind === 'none' };
}

/** A variable or a mount can change what is built. A secret is left out, or each new token would cost a build. */
function settingsOf({ options }: BuildRequest): string[] {
  const given = toEnvironment(options.variables);
  const redact = redactor(secretsInVariables(given));
  const variables = Object.entries(given).map(([name, value]) => `${name}=${redact(value)}`);
  return [...variables.sort(), ...(options.mounts ?? [])];
}

async function runSteps(request: BuildRequest, folders: Folders, plan: Plan): Promise<void> {
  const { sandbox, options, manifest } = request;
  const { toolchains, steps, network } = plan;
  const seen = asSeenIn(sandbox, folders);
  const given = toEnvironment(options.variables);
  const variables = { ...variablesFor(toolchains, seen, true), ...given };
  if (/\bapt-get\b/.test(manifest.build)) {
    await writeFile(join(folders.env, 'bin', 'apt-get'), APT_GET, { mode: 0o755 });
    await writeFile(join(folders.env, 'bin', 'apt-get.list'), await listSystemPackages());
  }
  const python = toolchains.find(({ name }) => name === 'python');
  if (python) Object.assign(variables, { PAWL_PYTHON: python.program, PAWL_ENV: seen.env });
  // pip takes seconds to install, and only a build can use it.
  const venv = `"$PAWL_PYTHON" -m venv ${steps.length === 0 ? '--without-pip ' : ''}"$PAWL_ENV"`;
  const all = python ? [venv, ...steps] : steps;
  if (all.length === 0) return;

  await request.check(network.kind);
  // Compilers and installers explain themselves on either stream.
  const script = ['exec >&2', ...all.map((step) => `(${step}\n) || exit`)].join('\n');
  const paths = [...toolchains.flatMap(({ mounts }) => mounts), ...(options.mounts ?? [])];
  const place = placeBuild(sandbox, folders, { paths, isWritable: true });
  const { memoryMb, scratchMb, timeoutMs } = BUILD_LIMITS;
  const limits = { memoryMb: options.memoryMb ?? memoryMb, scratchMb: options.scratchMb ?? scratchMb };
  const run = inSandbox(sandbox, { script, variables, network, ...place, ...limits });
  const ending = await superviseFor(options.timeoutMs ?? timeoutMs, run, { secrets: secretsInVariables(given) }).catch(
    (error: unknown) => {
      throw new Error(`its build failed: ${messageOf(error)}. If it needs longer, raise "build.timeoutMs"`);
    },
  );
  if (ending.code !== 0) throw new Error(explainFailure(ending, plan));
}

function explainFailure(ending: Ending, { toolchains, isCutOff }: Plan): string {
  const used = toolchains.map(({ program, version }) => `${program} (${version})`).join(', ');
  const advice = isCutOff
    ? 'It had no network, as its sandbox cannot guard one. If the sandbox has an open one, "allowPrivate" accepts that'
    : `${explainRefusal(ending) ?? ''} If a download failed, name a mirror or a proxy in "build.variables"`.trim();
  return `its build exited with code ${ending.code}:\n${ending.stderr}\n${used && `It used the worker’s ${used}. `}${advice}`;
}

/** `seen` is where the job sees the build's folders. */
function variablesFor(toolchains: Toolchain[], seen: Folders, isBuild: boolean): Variables {
  // A system folder that came early would hide a toolchain that is installed elsewhere.
  const own = toolchains.map(({ program }) => dirname(program)).filter((path) => !SYSTEM_PATH.includes(path));
  const variables = { PATH: [join(seen.env, 'bin'), ...own, ...SYSTEM_PATH].join(':'), LANG: 'C.UTF-8' };
  for (const toolchain of toolchains) Object.assign(variables, toolchain.variables(seen.env, isBuild));
  return variables;
}
