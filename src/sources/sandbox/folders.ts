/** Where a build's folders are, on the worker and as a job sees them. */
import { join } from 'node:path';
import type { Sandbox, SandboxJob } from './sandbox.js';

export interface Folders {
  /** A copy of the tool's own folder, where commands start. */
  tool: string;
  /** What is installed for the tool, such as Python's virtual environment. */
  env: string;
}

export function foldersIn(build: string): Folders {
  return { tool: join(build, 'tool'), env: join(build, 'env') };
}

export function asSeenIn(sandbox: Sandbox, folders: Folders): Folders {
  return sandbox.folders ?? folders;
}

/** A job's mounts and working folder. The build's folders come last, so that none of the other `paths` hides them. */
export function placeBuild(
  sandbox: Sandbox,
  folders: Folders,
  { paths = [], isWritable = false }: { paths?: readonly string[]; isWritable?: boolean } = {},
): Pick<SandboxJob, 'cwd' | 'mounts'> {
  const seen = asSeenIn(sandbox, folders);
  const others = [...new Set(paths)].map((path) => ({ source: path, target: path, isWritable: false }));
  const own = (['tool', 'env'] as const).map((name) => ({ source: folders[name], target: seen[name], isWritable }));
  return { cwd: seen.tool, mounts: [...others, ...own] };
}
