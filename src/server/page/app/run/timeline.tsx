import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Prose } from '../ui/text.js';
import { Entry } from './entry.js';
import type { RecordedEvent, RunFeed } from './use-run.js';

/** A conversation can have thousands of events, so only its latest are shown at first. */
const EVENTS_PER_PAGE = 200;

export function Timeline({ feed: { events, liveText } }: { feed: RunFeed }): VNode {
  const [start, setStart] = useState(Math.max(0, events.length - EVENTS_PER_PAGE));
  // Live text changes several times a second, and the entries need not be made again for it.
  const entries = useMemo(() => toEntries(events, start), [events, start]);
  return (
    <>
      {start > 0 && (
        <button type="button" class="quiet" onClick={() => setStart(Math.max(0, start - EVENTS_PER_PAGE))}>
          Show earlier events
        </button>
      )}
      {events.length === 0 && !liveText && <p class="hint">Nothing has happened yet.</p>}
      <ol class="timeline">
        {entries}
        {liveText && (
          <li class="busy">
            <p class="title">The agent is writing…</p>
            <p>
              <Prose text={liveText} />
            </p>
          </li>
        )}
      </ol>
    </>
  );
}

function toEntries(events: readonly RecordedEvent[], start: number): VNode[] {
  const turns = [...new Set(events.map(({ turn }) => turn))];
  return events.slice(start).flatMap((event, index, shown) => {
    const entry = <Entry key={event.cursor} event={event} />;
    if (event.turn === undefined || event.turn === shown[index - 1]?.turn) return entry;
    const divider = (
      <li key={`turn ${event.cursor}`} class="turn">
        <h3>Turn {turns.indexOf(event.turn) + 1}</h3>
      </li>
    );
    return [divider, entry];
  });
}
