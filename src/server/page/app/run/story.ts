import type { EventOf, RunEvent } from '../../../../core/events.js';

export type RecordedEvent = Exclude<RunEvent, { type: 'text_delta' | 'text_reset' }>;

/** What has happened in a run so far. */
export interface RunFeed {
  events: RecordedEvent[];
  /** The reply that is being written. */
  liveText: string;
}

export const EMPTY_FEED: RunFeed = { events: [], liveText: '' };

export function extendFeed(feed: RunFeed, batch: readonly RunEvent[]): RunFeed {
  const recorded: RecordedEvent[] = [];
  let { liveText } = feed;
  for (const event of batch) {
    if (event.type === 'text_delta') liveText += event.text;
    else if (event.type === 'text_reset') liveText = '';
    else recorded.push(event);
    if (event.type === 'model_reply' || event.type === 'finished') liveText = '';
  }
  return { events: recorded.length > 0 ? [...feed.events, ...recorded] : feed.events, liveText };
}

export function eventsOfType<Type extends RunEvent['type']>(events: readonly RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}
