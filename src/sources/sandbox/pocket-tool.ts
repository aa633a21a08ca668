import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { messageOf } from '../../errors/errors.js';
import { mistake } from '../../options/rules.js';
import type { Tool, ToolSource } from '../../tools/public.js';
import { type Built, build } from './build/build.js';
import { chooseIsolation, networkOfCalls } from './isolation/choose.js';
import { type Manifest, readManifest } from './manifest.js';
import { checkPocketOptions, findMounts, type PocketOptions } from './options.js';
import { toTool } from './program-tool.js';
import type { SandboxNetwork } from './sandbox.js';
import { checkOut } from './source/git.js';
import { type GitLocation, locate } from './source/location.js';

/**
 * Makes a tool of a program that has a `pocket.json`, and runs it in a sandbox. `source` is a folder or a git URL.
 * Bad options throw here, as does a folder's bad manifest. The program is fetched and built when a worker starts, or
 * on `open()`, which throws if there is no sandbox. Until then, a git URL yields no tool.
 *
 * A program that has the network, or whose sandbox does not isolate the host, is `atMostOnce`, unless that option,
 * `idempotent` or `attempts` is given.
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
  const isolation = chooseIsolation(options);
  let loaded = location.kind === 'folder' ? load(location.path, 'pocket') : undefined;
  let prepared: Promise<Built> | undefined;

  function load(
    folder: string,
    label: string,
  ): { folder: string; manifest: Manifest; network: SandboxNetwork; tool: Tool } {
    const manifest = readManifest(subject, folder);
    const isOnline = options.network ?? ((options.auth ?? manifest.auth) !== undefined || options.sandbox === 'none');
    const network = networkOfCalls(subject, isolation, isOnline);
    const definition = { subject, source: label, manifest, options, policy, sandbox: isolation.sandbox, network };
    return { folder, manifest, network, tool: toTool(definition, prepare) };
  }

  async function prepareAfresh(): Promise<Built> {
    const [callMounts, mounts] = [findMounts(subject, options), findMounts(subject, options.build)];
    if (!loaded) {
      const { folder, commit } = await checkOut(subject, location as GitLocation, cache, isolation.guard);
      loaded = load(folder, `pocket:${commit.slice(0, 12)}`);
    }
    const { folder, manifest, network } = loaded;
    try {
      await isolation.check(network.kind);
      return await build({ ...isolation, folder, manifest, cache, callMounts, options: { ...options.build, mounts } });
    } catch (error) {
      throw mistake(subject, messageOf(error));
    }
  }

  /** A failure is not remembered, as the mirror or the repository may come back. */
  function prepare(): Promise<Built> {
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
