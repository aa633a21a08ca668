import type { VNode } from 'preact';
import type { RunEvent } from '../../../../core/events.js';
import { addUsage, NO_USAGE } from '../../../../core/usage.js';
import { eventsOfType } from './story.js';

/** Totals for all the events, so for all of a conversation's turns. */
export function Usage({ events }: { events: readonly RunEvent[] }): VNode {
  const replies = eventsOfType(events, 'model_reply');
  const usage = events.flatMap((event) => ('usage' in event ? event.usage : [])).reduce(addUsage, NO_USAGE);
  const totals = {
    Steps: replies.length,
    'Tool calls': replies.reduce((sum, { calls }) => sum + calls.length, 0),
    'Input tokens': usage.inputTokens,
    'Read from cache': usage.cacheReadTokens,
    'Output tokens': usage.outputTokens,
  };
  return (
    <dl class="usage">
      {Object.entries(totals).map(([name, total]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{total.toLocaleString('en')}</dd>
        </div>
      ))}
    </dl>
  );
}
