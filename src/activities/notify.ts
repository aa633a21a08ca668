import type { RunEvent } from '../core/events.js';
import type { NotifyInput } from '../core/protocol.js';
import { Timeline } from '../history/timeline.js';
import type { RunContext } from '../tools/context.js';
import { ownHistory, runContext } from './context.js';
import type { Host } from './host.js';
import { runUserCode } from './user-code.js';

type Hook = (event: RunEvent, ctx: RunContext) => unknown;

/** Hands an `onEvent` hook its event: the very one that `events()` gives, cursor included. */
export async function notify(host: Host, input: NotifyInput): Promise<void> {
  // A run that failed for want of its agent has no hooks to tell.
  const agent = input.isPrepared ? host.agent(input.run.agent) : host.findAgent(input.run.agent);
  const hook = agent?.definition.onEvent?.[input.hook] as Hook | undefined;
  if (!hook) return;
  const event = await findEvent(host, input);
  // The hook must hear of a run that failed for its context, too.
  await runUserCode(async () => hook(event, await runContext(host, input.run, { isStrict: input.isPrepared })));
}

async function findEvent(host: Host, { hook, pauseId, turn }: NotifyInput): Promise<RunEvent> {
  for (const event of (await Timeline.read(ownHistory(host))).events) {
    if (event.type === hook && (event.type === 'finished' ? event.turn === turn : event.pause.id === pauseId))
      return event;
  }
  throw new Error(`The run’s history holds no "${hook}" event.`);
}
