import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { create as createTar } from 'tar';
import { messageOf, PawlError } from '../errors/errors.js';
import { quote } from './hints.js';
import { print } from './terminal.js';

/** What is used of Pawl's own package.json. */
interface Manifest {
  version: string;
  files: string[];
  peerDependencies: { zod: string };
  devDependencies: { typescript: string; '@types/node': string };
}

const PAWL_ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Each file of a project, and its name in the template. npm would not pack one named `.gitignore`. */
const TEMPLATE = {
  'pawl.config.ts': 'pawl.config.ts',
  'agents/support.ts': 'agents/support.ts',
  'agents/stand-in.ts': 'agents/stand-in.ts',
  'tsconfig.json': 'tsconfig.json',
  '.gitignore': 'gitignore',
};

/** What is left to do if the project has its own file of this name. */
const IF_KEPT: Record<string, string> = {
  'pawl.config.ts': 'It needs "support", from agents/support.ts, among its agents.',
  'agents/support.ts': 'pawl.config.ts expects it to export an agent named "support".',
  '.gitignore': 'It should list .pawl/, where local runs are kept.',
};

/** `pawl init` */
export async function init(folder: string): Promise<void> {
  const pawl: Manifest = JSON.parse(await readFile(join(PAWL_ROOT, 'package.json'), 'utf8'));
  const archive = `vendor/pawl-${pawl.version}.tgz`;
  const isNew = !existsSync(join(folder, 'package.json'));
  const isInstalled = !isNew && (await hasThisPawl(folder));

  await add(folder, 'package.json', `${JSON.stringify(toManifest(folder, archive, pawl), null, 2)}\n`);
  for (const [name, source] of Object.entries(TEMPLATE)) {
    await add(folder, name, await readFile(join(PAWL_ROOT, 'template', source)));
  }
  if (!isInstalled) await add(folder, archive, await pack(pawl));

  const steps = [
    resolve(folder) !== process.cwd() && `cd ${quote(folder)}`,
    !isInstalled && (isNew ? 'npm install' : `npm install ./${archive} ${quote(`zod@${pawl.peerDependencies.zod}`)}`),
    'npx pawl dev',
  ];
  await print(`
Next:
  ${steps.filter(Boolean).join('\n  ')}

Then, in a second terminal in the same folder:
  npx pawl run "Please refund order A1"

That needs no API key. For a real model, set OPENAI_API_KEY or ANTHROPIC_API_KEY before "pawl dev".`);
}

async function hasThisPawl(folder: string): Promise<boolean> {
  return (await realpath(join(folder, 'node_modules/pawl')).catch(() => undefined)) === (await realpath(PAWL_ROOT));
}

function toManifest(folder: string, archive: string, { peerDependencies, devDependencies }: Manifest): object {
  const words = basename(resolve(folder))
    .toLowerCase()
    .match(/[a-z\d]+/g);
  const name = words?.join('-') ?? 'pawl';
  return {
    name: name === 'pawl' ? 'agents' : name,
    private: true,
    type: 'module',
    scripts: { dev: 'pawl dev', typecheck: 'tsc' },
    dependencies: { pawl: `file:${archive}`, zod: peerDependencies.zod },
    devDependencies: { '@types/node': devDependencies['@types/node'], typescript: devDependencies.typescript },
  };
}

/**
 * The name "pawl" on the npm registry is someone else's, and this copy may be in a cache that will be emptied. So the
 * project gets an archive of it, which can be committed and installed on any machine.
 */
function pack({ files }: Manifest): Promise<Buffer> {
  const paths = ['package.json', 'README.md', 'LICENSE', ...files].filter((path) => existsSync(join(PAWL_ROOT, path)));
  return buffer(createTar({ cwd: PAWL_ROOT, prefix: 'package', gzip: true, portable: true }, paths));
}

async function add(folder: string, name: string, content: string | Buffer): Promise<void> {
  const path = join(folder, name);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { flag: 'wx' });
    await print(`Wrote ${path}`);
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') return print(`Kept your ${path}. ${IF_KEPT[name] ?? ''}`.trimEnd());
    throw new PawlError('invalid_argument', `Cannot write ${path}: ${messageOf(cause)}. Choose another folder.`, {
      cause,
    });
  }
}
