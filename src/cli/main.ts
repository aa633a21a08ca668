#!/usr/bin/env node
import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { isPawlError } from '../errors/errors.js';
import { readVersion } from '../system/version.js';
import { addHostCommands, addUpkeepCommands } from './commands/project.js';
import { addAnswerCommands, addRunCommands } from './commands/runs.js';
import { EXIT, type ExitCode, exitCodeOfError } from './exit.js';
import { guardOutput, harmless, tell } from './terminal.js';

async function report(error: unknown): Promise<ExitCode> {
  // Commander has printed its complaint, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  // A stack helps only with an error that is not ours.
  await tell(isPawlError(error) ? `pawl: ${error.message}` : inspect(error));
  return exitCodeOfError(error);
}

const program = new Command('pawl')
  .description('Durable tool-calling agents on Temporal.')
  .version(readVersion())
  // A command's own values, such as a reason that begins "-V", are not read for this program's flags.
  .enablePositionalOptions()
  .showHelpAfterError('Add --help to see the usage.')
  .configureOutput({ outputError: (text, write) => write(harmless(text)) })
  .exitOverride();

addHostCommands(program.commandsGroup('Set up and host agents:'));
addRunCommands(program.commandsGroup('Start and follow runs:'));
addAnswerCommands(program.commandsGroup('Answer a run that is waiting:'));
addUpkeepCommands(program.commandsGroup('Look after a project:'));
program.helpCommand(true);

guardOutput();
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = await report(error);
}
// The config's dependencies, such as a database pool, would keep the process alive.
process.exit();
