#!/usr/bin/env node
import { Command, Option } from 'commander';
import { PawlError } from '../core/errors.js';
import type { BuildOptions } from './build.js';
import type { GcOptions } from './gc.js';
import type { HostOptions } from './host.js';
import type { ToolsOptions } from './tools.js';

const config = new Option('-c, --config <file>', 'the module that exports the options of startWorker').default(
  'pawl.config.ts',
);

/** An unset shell variable gives an empty string, which `Number` would read as 0. */
const toNumber = (text: string): number => (text.trim() === '' ? Number.NaN : Number(text));

const program = new Command('pawl').description('Durable tool-calling agents on Temporal.').showHelpAfterError();

program
  .command('dev')
  .description('run a local Temporal server, its UI and a worker')
  .addOption(config)
  .option('--port <port>', 'the server’s port (default: 7233)', toNumber)
  .option('--ui-port <port>', 'the UI’s port (default: the server’s plus 1000)', toNumber)
  .option('--db-file <file>', 'where runs are kept (default: ".pawl/temporal.db")')
  .action(async (options: HostOptions) => (await import('./host.js')).dev(options));

program
  .command('worker')
  .description('run a worker against the Temporal server in the config or the environment')
  .addOption(config)
  .action(async (options: HostOptions) => (await import('./host.js')).work(options));

program
  .command('tools')
  .description('list an agent’s tools with their sources and policies, or call one')
  .argument('[agent]', 'its name, if the config has several')
  .addOption(config)
  .addOption(new Option('--search <words>', 'list what the model’s search would find').conflicts(['show', 'call']))
  .addOption(new Option('--show <tool>', 'print one tool with its schema').conflicts('call'))
  .option('--call <tool>', 'make one real call, outside any run')
  .option('--input <json>', 'the call’s arguments')
  .option('--approve', 'approve the call, if it needs that')
  .option('--user <user>', 'the user to list or call for')
  .option('--context <json>', 'the context to list or call with')
  .option('--json', 'print JSON')
  .action(async (agent: string | undefined, options: ToolsOptions) => {
    if (!(await (await import('./tools.js')).tools(agent, options))) process.exitCode = 1;
  });

program
  .command('build')
  .description('write the manifests that let functionTools work on compiled code')
  .argument('<files...>', 'the source of each module of functions')
  .option('--out-dir <folder>', 'the folder of the compiled modules (default: where tsconfig.json puts each)')
  .action(async (files: string[], options: BuildOptions) => (await import('./build.js')).build(files, options));

program
  .command('gc')
  .description('remove from the store what no run that Temporal retains refers to')
  .option(
    '-c, --config <file>',
    'take the server and the store from this config (default: pawl.config.ts, if there is one)',
  )
  .option('--min-age-hours <hours>', 'keep whatever is newer, as a run may be about to refer to it', toNumber, 24)
  .option('--dry-run', 'only say what would be removed')
  .option('--force', 'go on even if another Temporal server has used this store')
  .action(async (options: GcOptions) => (await import('./gc.js')).gc(options));

try {
  await program.parseAsync();
  // The config's dependencies, such as a database pool, would keep the process alive.
  process.exit();
} catch (error) {
  // A stack helps only with an error that is not ours.
  console.error(error instanceof PawlError ? `pawl: ${error.message}` : error);
  process.exit(1);
}
