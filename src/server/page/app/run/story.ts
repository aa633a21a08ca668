import type { EventOf, RunEvent } from '../../../../core/events.js';

export type RecordedEvent = Exclude<RunEvent, { type: 'text_delta' | 'text_reset' }>;

/** What has happened in a run so far. */
export interface Story {
  events: RecordedEvent[];
  /** The reply that is being written. */
  liveText: string;
}

export const EMPTY_STORY: Story = { events: [], liveText: '' };

export function extendStory(story: Story, batch: readonly RunEvent[]): Story {
  const recorded: RecordedEvent[] = [];
  let { liveText } = story;
  for (const event of batch) {
    if (event.type === 'text_delta') liveText += event.text;
    else if (event.type === 'text_reset') liveText = '';
    else recorded.push(event);
    if (event.type === 'model_reply' || event.type === 'finished') liveText = '';
  }
  return { events: recorded.length > 0 ? [...story.events, ...recorded] : story.events, liveText };
}

export function eventsOfType<Type extends RunEvent['type']>(events: readonly RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}
