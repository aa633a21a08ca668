import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { define, ToolError } from 'pawl';
import { z } from 'zod';
import { modelOr } from '../shared/model.js';
import { scriptedAuditor } from './script.js';

const { agent, tool } = define<{ deps: { projectDir: string } }>();

const Manifest = z.object({
  version: z.string(),
  license: z.string().catch('not stated'),
  dependencies: z.record(z.string(), z.string()).default({}),
});

async function readManifest(dir: string): Promise<z.infer<typeof Manifest>> {
  return Manifest.parse(JSON.parse(await readFile(join(dir, 'package.json'), 'utf8')));
}

const listDependencies = tool({
  name: 'list_dependencies',
  description: 'List the packages that the project depends on.',
  input: z.object({}),
  execute: async (_, { deps }) => Object.keys((await readManifest(deps.projectDir)).dependencies),
});

const readPackage = tool({
  name: 'read_package',
  description: 'Read the installed version and the licence of one dependency.',
  input: z.object({ name: z.string() }),
  async execute({ name }, { deps }) {
    const { dependencies } = await readManifest(deps.projectDir);
    if (!Object.hasOwn(dependencies, name)) throw new ToolError(`The project does not depend on "${name}".`);
    const { version, license } = await readManifest(join(deps.projectDir, 'node_modules', name));
    return { name, version, license };
  },
});

const writeReport = tool({
  name: 'write_report',
  description: 'Save the finished report.',
  input: z.object({ markdown: z.string() }),
  approval: true,
  async execute({ markdown }, { deps }) {
    const path = join('.pawl', 'licences.md');
    await mkdir(join(deps.projectDir, dirname(path)), { recursive: true });
    await writeFile(join(deps.projectDir, path), markdown);
    return `Saved to ${path}.`;
  },
});

export const auditor = agent({
  name: 'licence-audit',
  instructions:
    'You audit licences. List the dependencies, read them all in one reply, and save a Markdown table of ' +
    'package, version and licence. Then say in a sentence or two what you found.',
  model: modelOr(scriptedAuditor),
  tools: [listDependencies, readPackage, writeReport],
});
