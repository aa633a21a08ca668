/** The commands that work on a project. Each loads its code only when it is used. */
import { type Command, Option } from 'commander';
import type { BuildFlags } from '../build.js';
import { requiredConfig, toJson, toJsonObject, toNumber, toPort, toText, withConnection } from '../flags.js';
import type { GcFlags } from '../gc.js';
import type { DevFlags, WorkFlags } from '../host.js';
import type { ServeFlags } from '../serve.js';
import type { ToolsFlags } from '../tools.js';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error'];

export function addHostCommands(program: Command): void {
  program
    .command('init')
    .description('make a small working project, overwriting nothing')
    .argument('[folder]', 'where to put it', toText, '.')
    .action(async (folder: string) => (await import('../init.js')).init(folder));

  program
    .command('dev')
    .description('run a local Temporal server, a worker, the HTTP API and the approvals page')
    .addOption(requiredConfig)
    .option('--port <port>', 'Temporal’s port (default: 7233)', toPort)
    .option('--ui-port <port>', 'the port of Temporal’s UI (default: Temporal’s plus 1000)', toPort)
    .option('--api-port <port>', 'the port of the API and the page (default: 8787, or a free one)', toPort)
    .option('--db-file <file>', 'where runs are kept (default: ".pawl/temporal.db")')
    .action(async (flags: DevFlags) => (await import('../host.js')).dev(flags));

  const worker = program
    .command('worker')
    .description('run a worker against your Temporal server')
    .option('--health <host:port>', 'serve /healthz and /readyz here', toText)
    .option('--metrics <ip:port>', 'serve /metrics here, for Prometheus', toText)
    .addOption(new Option('--log-level <level>', 'the least that is logged (default: info)').choices(LOG_LEVELS))
    .addOption(
      new Option('--log-format <format>', 'text holds errors whole (default: json)').choices(['json', 'text']),
    );
  withConnection(worker, requiredConfig).action(async (flags: WorkFlags) => (await import('../host.js')).work(flags));

  const serve = program
    .command('serve')
    .description('serve the HTTP API and the approvals page')
    .option('--port <port>', 'the port, or 0 for a free one (default: 8787)', toPort)
    .option('--host <host>', 'the address to listen on; any but loopback needs keys (default: 127.0.0.1)', toText)
    .option('--keys-file <file>', 'read the API keys from this file, and not from PAWL_API_KEYS', toText)
    .option('--temporal-ui-url <url>', 'the root of Temporal’s UI, for the page to link to', toText)
    .option('--codec', 'let Temporal’s UI and CLI show encrypted payloads, through /codec');
  withConnection(serve).action(async (flags: ServeFlags) => (await import('../serve.js')).serveUntilStopped(flags));
}

export function addUpkeepCommands(program: Command): void {
  program
    .command('tools')
    .description('list an agent’s tools with their sources and policies, or call one')
    .argument('[agent]', 'its name, if the config has several')
    .addOption(requiredConfig)
    .addOption(new Option('--search <words>', 'list what the model’s search would find').conflicts(['show', 'call']))
    .addOption(new Option('--show <tool>', 'print one tool with its schema').conflicts('call'))
    .option('--call <tool>', 'make one real call, outside any run')
    .option('--input <json>', 'the call’s arguments', toJsonObject)
    .option('--approve', 'approve the call, if it needs that')
    .option('--user <user>', 'the user to list or call for')
    .option('--context <json>', 'the context to list or call with', toJson)
    .option('--json', 'print JSON')
    .action(async (agent: string | undefined, flags: ToolsFlags) => {
      process.exitCode = await (await import('../tools.js')).tools(agent, flags);
    });

  program
    .command('build')
    .description('write the manifests that let functionTools work on compiled code')
    .argument('<files...>', 'the source of each module of functions')
    .option('--out-dir <folder>', 'the folder of the compiled modules (default: where tsconfig.json puts each)')
    .action(async (files: string[], flags: BuildFlags) => (await import('../build.js')).build(files, flags));

  const gc = program
    .command('gc')
    .description('remove from the store what no run that Temporal retains refers to')
    .option('--min-age-hours <hours>', 'keep whatever is newer, as a run may be about to refer to it', toNumber, 24)
    .option('--dry-run', 'only say what would be removed')
    .option('--force', 'go on even if another Temporal server has used this store');
  withConnection(gc).action(async (flags: GcFlags) => (await import('../gc.js')).gc(flags));
}
