import type { VNode } from 'preact';
import type { RunEvent } from '../../../../core/events.js';
import { totalsOf } from '../../../status.js';

/** Totals for all the events, so for all of a conversation's turns. */
export function Usage({ events }: { events: readonly RunEvent[] }): VNode {
  const { steps, calls, usage } = totalsOf(events);
  const totals = {
    Steps: steps,
    'Tool calls': calls,
    'Input tokens': usage.inputTokens,
    'Read from cache': usage.cacheReadTokens,
    'Output tokens': usage.outputTokens,
    ...(usage.costUsd !== undefined && { 'US dollars': usage.costUsd }),
  };
  return (
    <dl class="usage">
      {Object.entries(totals).map(([name, total]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{total.toLocaleString('en', { maximumFractionDigits: 4 })}</dd>
        </div>
      ))}
    </dl>
  );
}
