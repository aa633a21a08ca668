import { readFileSync } from 'node:fs';
import { arch, availableParallelism, cpus, release, totalmem, type } from 'node:os';
import { withRig } from '../rig/rig.js';

function versionOf(folder: string): string {
  return JSON.parse(readFileSync(new URL(`../../${folder}/package.json`, import.meta.url), 'utf8')).version;
}

/** The hardware and versions, as a Markdown list. */
export async function describeMachine(): Promise<string> {
  const { serverVersion } = await withRig({}, ({ client }) => client.workflowService.getSystemInfo({}));
  const theirs = (name: string): string => versionOf(`bench/ai-sdk/node_modules/${name}`);
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB of memory`,
    `${type()} ${release()} on ${arch()}, Node ${process.versions.node}`,
    `Temporal server ${serverVersion}, as the dev server on a SQLite file`,
    `Pawl ${versionOf('.')} and the floor on Temporal SDK ${versionOf('node_modules/@temporalio/worker')}`,
    `\`@temporalio/ai-sdk\` ${theirs('@temporalio/ai-sdk')} with \`ai\` ${theirs('ai')}, ` +
      `on Temporal SDK ${theirs('@temporalio/worker')}`,
  ]
    .map((line) => `- ${line}`)
    .join('\n');
}
