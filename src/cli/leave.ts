import { once } from 'node:events';
import type { ClientFlags } from './connection.js';
import { EXIT, type ExitCode } from './exit.js';
import { commandLine } from './hints.js';
import { tell } from './terminal.js';

/** Follows a run until Ctrl-C is pressed or the output is closed. Neither touches the run. */
export function untilLeft(runId: string, flags: ClientFlags, follow: () => Promise<ExitCode>): Promise<ExitCode> {
  const closed = once(process.stdout, 'error').then(() => EXIT.closedPipe);
  // The listener stays, as a package manager that started this process passes the signal on a second time.
  const interrupted = new Promise((resolve) => process.on('SIGINT', resolve)).then(async () => {
    const [again, stop] = [commandLine(flags, 'show --follow', runId), commandLine(flags, 'cancel', runId)];
    await tell(`\nThe run goes on. To follow it again, or to stop it:\n  ${again}\n  ${stop}`);
    return EXIT.interrupted;
  });
  return Promise.race([closed, interrupted, follow()]);
}
