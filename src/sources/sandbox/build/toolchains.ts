/** What stands in for the image that a manifest names: the worker's own Python, Node, Go, uv and system packages. */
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
  /** The variables that make the toolchain install into the build's `env` folder, and find there what it has installed. */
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

/**
 * Stands in for `apt-get` in a build. A manifest that was written for a container may install system packages, but
 * here the system is the worker's. So the script succeeds if the list beside it has them all, and otherwise names the rest.
 */
export const APT_GET = `#!/bin/sh
action= missing=
for word; do
  case $word in -* | *::*) continue ;; esac
  if [ -z "$action" ]; then action=$word
  elif [ "$action" = install ]; then grep -qxF -e "\${word%%=*}" "$0.list" || missing="$missing $word"
  fi
done
[ -z "$missing" ] && exit 0
echo "A build cannot install system packages. Install these on the worker:$missing" >&2
exit 100
`;

// biome-ignore lint/suspicious/noTemplateCurlyInString: These are dpkg's fields.
const DPKG_FORMAT = '${db:Status-Status} ${Package}, ${Provides}\n';

/** The worker's Debian packages and the names that they provide, one to a line. Other systems have none. */
export async function listSystemPackages(): Promise<string> {
  const lines = await runOnHost(['dpkg-query', '--show', `--showformat=${DPKG_FORMAT}`], {
    timeoutMs: PROBE_TIMEOUT_MS,
  }).catch(() => []);
  const installed = lines.flatMap((line) => /^installed (.*)/.exec(line)?.[1]?.split(', ') ?? []);
  return installed.map((name) => `${name.split(' ')[0]}\n`).join('');
}
