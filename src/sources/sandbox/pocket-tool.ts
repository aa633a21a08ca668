import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { messageOf } from '../../errors/errors.js';
import { mistake } from '../../options/rules.js';
import type { ToolSource } from '../../tools/source.js';
import type { Tool } from '../../tools/tool.js';
import { build } from './build/build.js';
import { openSandbox } from './isolation/open.js';
import { type Manifest, readManifest } from './manifest.js';
import { checkPocketOptions, findMounts, type PocketOptions } from './options.js';
import { hasNetwork, type Program, toTool } from './program-tool.js';
import { checkOut } from './source/git.js';
import { type GitLocation, locate } from './source/location.js';

/**
 * Makes a tool of a program that has a `pocket.json`, and runs it in a sandbox. `source` is a folder or a git URL.
 * Bad options throw here, as does a folder's bad manifest. The program is fetched and built when a worker starts, or
 * on `open()`, which throws if there is no sandbox. Until then, a git URL yields no tool.
 *
 * A program that has the network is `atMostOnce`, unless that option or `attempts` is given.
 */
export function pocketTool<Deps = unknown, Context = unknown>(
  source: string | URL,
  options?: PocketOptions<Deps, Context>,
): ToolSource<Deps, Context> & { open(): Promise<void> };
export function pocketTool(source: string | URL, options: PocketOptions = {}): ToolSource & { open(): Promise<void> } {
  const location = locate(source);
  const subject = `The tool at ${location.kind === 'folder' ? location.path : source}`;
  const policy = checkPocketOptions(subject, options);
  const cache = resolve(options.cacheDir ?? join(envPaths('pawl', { suffix: '' }).cache, 'pocket'));
  const guard = { allow: options.allow, allowPrivate: options.allowPrivate, resolver: options.resolver };
  let loaded = location.kind === 'folder' ? load(location.path, 'pocket') : undefined;
  let prepared: Promise<Program> | undefined;

  function load(folder: string, label: string): { folder: string; manifest: Manifest; tool: Tool } {
    const manifest = readManifest(subject, folder);
    return { folder, manifest, tool: toTool({ subject, source: label, manifest, options, policy }, prepare) };
  }

  async function prepareAfresh(): Promise<Program> {
    const [mounts, buildMounts] = [findMounts(subject, options), findMounts(subject, options.build)];
    const sandbox = await openSandbox(subject, options.sandbox);
    if (!loaded) {
      const { folder, commit } = await checkOut(subject, location as GitLocation, cache, guard);
      loaded = load(folder, `pocket:${commit.slice(0, 12)}`);
    }
    const order = { ...loaded, sandbox, cache, guard, options: { ...options.build, mounts: buildMounts } };
    try {
      if (hasNetwork({ ...loaded, options })) await sandbox.checkNetwork?.();
      const built = await build(order);
      return { ...built, sandbox, guard, mounts: [...built.mounts, ...mounts] };
    } catch (error) {
      throw mistake(subject, messageOf(error));
    }
  }

  /** A failure is not remembered, as the mirror or the repository may come back. */
  function prepare(): Promise<Program> {
    prepared ??= prepareAfresh().catch((error: unknown) => {
      prepared = undefined;
      throw error;
    });
    return prepared;
  }

  return {
    [Symbol.iterator]: () => (loaded ? [loaded.tool] : []).values(),
    async open() {
      await prepare();
    },
  };
}
