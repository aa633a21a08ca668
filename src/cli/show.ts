import type { Run } from '../client/index.js';
import type { RunEvent } from '../core/events.js';
import { toColumns } from './columns.js';
import { type ClientFlags, withPawl } from './connection.js';
import { describeEvent, describeUsage, type Line, localTime } from './describe.js';
import { EXIT, type ExitCode, exitCodeOfResult } from './exit.js';
import { describeOpenPause } from './hints.js';
import { untilLeft } from './leave.js';
import { type Standing, standingOf } from './standing.js';
import { exact, print, printJson } from './terminal.js';

export interface ShowFlags extends ClientFlags {
  follow?: boolean;
}

/** `pawl show` */
export function show(id: string, flags: ShowFlags): Promise<ExitCode> {
  return withPawl(flags, async (pawl) => {
    const run = pawl.get(id);
    const standing = await standingOf(run);
    if (flags.follow) return untilLeft(id, flags, () => follow(run, standing, flags));
    await (flags.json ? printJson(standing) : printStanding(standing, flags));
    return EXIT.ok;
  });
}

async function follow(run: Run, standing: Standing, flags: ShowFlags): Promise<ExitCode> {
  let previous = standing.events.at(-1);
  let { result } = standing;
  if (flags.json) for (const event of standing.events) await print(JSON.stringify(event));
  else await printStanding(standing, flags);
  for await (const event of run.events({ after: previous?.cursor })) {
    if (event.type === 'finished') result = event.result;
    await (flags.json ? print(JSON.stringify(event)) : printEvent(event, previous));
    previous = event;
    if (event.type === 'paused' && !flags.json) await print(`\n${describeOpenPause(flags, run.id, event.pause)}\n`);
  }
  return result ? exitCodeOfResult(result) : EXIT.ok;
}

async function printStanding(standing: Standing, flags: ShowFlags): Promise<void> {
  const { id, kind, agent, status, user, tenant, startedAt, request, usage, events, pending } = standing;
  const started = kind === 'turn' ? undefined : localTime(startedAt);
  const facts = { [kind]: id, agent, status, user, tenant, started, request, usage: describeUsage(usage) };
  await print(`${toColumns(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : [])))}\n`);
  for (const [index, event] of events.entries()) await printEvent(event, events[index - 1]);
  for (const pause of pending) await print(`\n${describeOpenPause(flags, id, pause)}\n`);
}

/** Only an event's first line has a time, so no text in one can pass for another. */
async function printEvent(event: RunEvent, previous: RunEvent | undefined): Promise<void> {
  if (event.turn !== undefined && event.turn !== previous?.turn) {
    await print(`Turn ${exact(event.turn)}`, process.stdout, 'bold');
  }
  const line: Line | undefined = event.type === 'model_reply' ? { text: event.text.trim() } : describeEvent(event);
  if (!line?.text) return;
  const time = `${localTime(event.at)}  `;
  await print(time + line.text.replaceAll('\n', `\n${' '.repeat(time.length)}`), process.stdout, line.style);
}
