#!/usr/bin/env node
import { Command, Option } from 'commander';
import { PawlError } from '../core/errors.js';
import type { BuildOptions } from './build.js';
import type { GcOptions } from './gc.js';
import type { HostOptions } from './host.js';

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
  process.exit(0);
} catch (error) {
  // A stack helps only with an error that is not ours.
  console.error(error instanceof PawlError ? `pawl: ${error.message}` : error);
  process.exit(1);
}
