import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Me } from '../api.js';
import { PauseCard } from '../pause/card.js';
import { Empty, Loading, Outage } from '../ui/states.js';
import { SteadyList } from '../ui/steady-list.js';
import type { InboxState } from './use-inbox.js';

export function Inbox({ inbox, me }: { inbox: InboxState; me: Me }): VNode {
  const { items, waiting, hasMore, error } = inbox;
  const heading = useRef<HTMLHeadingElement>(null);
  const closed = (items?.length ?? 0) - waiting;

  function clear(): void {
    inbox.clearClosed();
    heading.current?.focus();
  }

  return (
    <>
      <div class="heading">
        <h1 ref={heading} tabIndex={-1}>
          Inbox
        </h1>
        <p role="status">{items && `${waiting} waiting${hasMore ? ' so far' : ''}`}</p>
        {closed > 0 && (
          <button type="button" class="quiet" onClick={clear}>
            Clear {closed} finished
          </button>
        )}
      </div>
      {!items && <Loading />}
      {items?.length === 0 && !hasMore && (
        <Empty title="Nothing is waiting">When an agent needs a decision or an answer, it appears here.</Empty>
      )}
      <SteadyList>
        {items?.map(({ key, pause, closure }) => (
          <PauseCard key={key} pause={pause} closure={closure} me={me} hasContext />
        ))}
      </SteadyList>
      {hasMore && (
        <button type="button" class="more" onClick={inbox.loadMore}>
          Load more
        </button>
      )}
      <Outage error={error} />
    </>
  );
}
