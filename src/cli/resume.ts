import PQueue from 'p-queue';
import type { Limits, Pawl, ResumeOptions, RunInfo } from '../client/index.js';
import { messageOf, PawlError } from '../errors/errors.js';
import { recordedEvents } from '../server/reading.js';
import { type ClientFlags, withPawl } from './connection.js';
import { EXIT, type ExitCode, UsageError } from './exit.js';
import { commandLine } from './hints.js';
import { exact, print, printJson, tell } from './terminal.js';

export interface ResumeFlags extends ClientFlags {
  failed?: boolean;
  since?: Date;
  agent?: string;
  dryRun?: boolean;
  model?: string;
  limits?: Limits;
}

/** What became of one of the runs that had failed. */
interface Outcome {
  id: string;
  /** The code that the run had failed with. */
  code: string;
  outcome: 'resumed' | 'would_resume' | 'skipped' | 'refused';
  reason?: string;
}

const PAGE_SIZE = 200;
const AT_ONCE = 8;

/** `pawl resume`. It does not wait for the runs to end, which takes a worker. */
export function resume(id: string | undefined, flags: ResumeFlags): Promise<ExitCode> {
  const { failed, since, agent, dryRun, model, limits } = flags;
  if (id !== undefined && !(failed ?? since ?? agent ?? dryRun))
    return withPawl(flags, (pawl) => resumeOne(pawl, id, { model, limits }, flags));
  if (id === undefined && failed && since) return withPawl(flags, (pawl) => resumeFailed(pawl, since, flags));
  throw new UsageError('Give either a run’s id, or --failed with --since, as in: pawl resume --failed --since 2h');
}

async function resumeOne(pawl: Pawl, id: string, options: ResumeOptions, flags: ResumeFlags): Promise<ExitCode> {
  await pawl.get(id).resume(options);
  if (flags.json) await printJson({ id, outcome: 'resumed' });
  else await print(`Resumed ${exact(id)}. To follow it:\n  ${commandLine(flags, 'show --follow', id)}`);
  return EXIT.ok;
}

async function resumeFailed(pawl: Pawl, since: Date, flags: ResumeFlags): Promise<ExitCode> {
  // All are found first, since resuming one moves it in the list.
  const runs = await findFailed(pawl, since, flags.agent);
  const outcomes: Outcome[] = [];
  await new PQueue({ concurrency: AT_ONCE }).addAll(
    runs.map((run) => async () => {
      const outcome = await attempt(pawl, run, flags);
      outcomes.push(outcome);
      if (!flags.json) await print(describe(outcome));
    }),
  );
  const count = (outcome: Outcome['outcome']): number => outcomes.filter((each) => each.outcome === outcome).length;
  const done = flags.dryRun ? `Would resume ${count('would_resume')}` : `Resumed ${count('resumed')}`;
  await (flags.json ? printJson({ runs: outcomes }) : tell(`${done} of ${runs.length} that had failed.`));
  return count('refused') > 0 ? EXIT.error : EXIT.ok;
}

async function findFailed(pawl: Pawl, since: Date, agent: string | undefined): Promise<RunInfo[]> {
  const found = new Map<string, RunInfo>();
  let after: string | undefined;
  do {
    const page = await pawl.list({ agent, since, limit: PAGE_SIZE, after });
    for (const run of page.runs)
      if (run.failure && (await failedAt(pawl, run)) >= since.toJSON()) found.set(run.id, run);
    after = page.next;
  } while (after !== undefined);
  return [...found.values()];
}

/** The first release did not list when a conversation's turn ended. */
async function failedAt(pawl: Pawl, { id, failure }: RunInfo): Promise<string> {
  return failure?.at ?? (await recordedEvents(pawl.get(id))).at(-1)?.at ?? '';
}

async function attempt(pawl: Pawl, { id, failure }: RunInfo, { dryRun, model, limits }: ResumeFlags): Promise<Outcome> {
  const run = { id, code: failure?.code ?? '' };
  if (run.code === 'terminated')
    return { ...run, outcome: 'skipped', reason: 'Someone may have meant to stop it, so resume it by its id.' };
  if (dryRun) return { ...run, outcome: 'would_resume' };
  try {
    await pawl.get(id).resume({ model, limits });
    return { ...run, outcome: 'resumed' };
  } catch (error) {
    const isFaultOfAll =
      error instanceof PawlError && ['invalid_argument', 'temporal_unreachable'].includes(error.code);
    if (isFaultOfAll) throw error;
    return { ...run, outcome: 'refused', reason: messageOf(error) };
  }
}

function describe({ id, code, outcome, reason }: Outcome): string {
  return `${outcome.replace('_', ' ')} ${exact(id)} (${exact(code)})${reason ? `: ${reason}` : ''}`;
}
