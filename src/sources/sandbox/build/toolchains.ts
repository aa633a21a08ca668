/** Finds the worker's own Python, Node, Go and uv, which stand in for the image that a manifest names. */
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../../errors/errors.js';
import { PROBE_TIMEOUT_MS } from '../bounds.js';
import { findOnHost, runOnHost } from '../processes.js';
import type { Variables } from '../variables.js';

export type ToolchainName = 'python' | 'node' | 'go' | 'uv';

export interface Toolchain {
  name: ToolchainName;
  version: string;
  program: string;
  /** What a sandbox must show for the program to run. */
  mounts: string[];
  /** Makes it install into the build's `env` folder, and find there what it has installed. */
  variables(env: string, isBuild: boolean): Variables;
}

/** `python3` may be a version manager's script or a virtual environment's link, so it is asked where it really is. */
const ASK_PYTHON =
  'import os, sys; print(sys.version.split()[0], os.path.realpath(sys.executable), sys.base_prefix, sep="\\n")';

const FINDERS: Record<ToolchainName, () => Promise<Omit<Toolchain, 'name'>>> = {
  async python() {
    const [version = '', program = '', prefix = ''] = await ask('python3', '-I', '-c', ASK_PYTHON);
    const mounts = [...partsOf(prefix), program];
    return { version, program, mounts, variables: (env) => ({ PLAYWRIGHT_BROWSERS_PATH: join(env, 'browsers') }) };
  },
  async node() {
    const program = process.execPath;
    return {
      version: process.version,
      program,
      mounts: [...partsOf(dirname(dirname(program))), program],
      variables: (env) => ({ npm_config_prefix: env, npm_config_update_notifier: 'false', npm_config_audit: 'false' }),
    };
  },
  async go() {
    const [version = '', root = ''] = await ask('go', 'env', 'GOVERSION', 'GOROOT');
    const program = await realpath(join(root, 'bin', 'go'));
    return {
      version,
      program,
      mounts: [root, program],
      // Go would make its modules read-only, and then a failed build could not be removed.
      variables: (env) => ({ GOROOT: root, GOPATH: env, GOFLAGS: '-modcacherw' }),
    };
  },
  async uv() {
    const program = await realpath(await findOnHost('uv'));
    const [version = ''] = await ask(program, '--version');
    return {
      version,
      program,
      mounts: [program],
      // `uv run` would otherwise try to update a folder that is by then read-only.
      variables: (env, isBuild) => ({ UV_PYTHON_INSTALL_DIR: join(env, 'pythons'), UV_NO_SYNC: String(!isBuild) }),
    };
  },
};

export async function findToolchain(name: ToolchainName): Promise<Toolchain> {
  try {
    return { name, ...(await FINDERS[name]()) };
  } catch (error) {
    throw new Error(`it needs ${name}, but ${messageOf(error)}. Install it`);
  }
}

function ask(...command: string[]): Promise<string[]> {
  return runOnHost(command, { timeoutMs: PROBE_TIMEOUT_MS });
}

/** A prefix is never shown whole, as it can be a home folder. conda keeps its public certificates in `ssl`. */
function partsOf(prefix: string): string[] {
  const parts = ['bin', 'lib', 'lib64', 'include', 'ssl/cacert.pem', 'ssl/cert.pem'];
  return parts.map((part) => join(prefix, part)).filter((path) => existsSync(path));
}
