import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Me } from './api.js';
import { Inbox } from './inbox/inbox.js';
import { useInbox } from './inbox/use-inbox.js';
import { INBOX_LINK, RUNS_LINK, useRoute } from './route.js';
import { RunList } from './run/run-list.js';
import { RunView } from './run/run-view.js';
import { useTitle } from './ui/hooks.js';
import { Exact } from './ui/text.js';

const TITLES = { inbox: 'Inbox', runs: 'Runs', run: 'Run' };

/** The frame around the three views. */
export function Shell({ me, onSignOut }: { me: Me; onSignOut?: () => void }): VNode {
  const route = useRoute();
  const inbox = useInbox();
  const main = useRef<HTMLElement>(null);
  const count = inbox.waiting > 0 && `${inbox.waiting}${inbox.hasMore ? '+' : ''}`;
  useTitle(count ? `(${count}) ${TITLES[route.view]}` : TITLES[route.view]);

  const firstRoute = useRef(route);
  useLayoutEffect(() => {
    // The link that was followed may be gone, which would leave a keyboard with no place on the page.
    if (route !== firstRoute.current) main.current?.focus({ preventScroll: true });
    if (route.view !== 'inbox') scrollTo(0, 0);
  }, [route]);

  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="assets/icon.svg" alt="" width="26" height="26" />
          <span>Pawl</span>
        </span>
        <nav aria-label="Views">
          <a href={INBOX_LINK} aria-current={route.view === 'inbox' ? 'page' : undefined}>
            Inbox {count && <span class="count">{count}</span>}
          </a>
          <a href={RUNS_LINK} aria-current={route.view === 'runs' ? 'page' : undefined}>
            Runs
          </a>
        </nav>
        <span class="me">
          <span class="unseen">Signed in as </span>
          <Exact text={me.by} />
        </span>
        {onSignOut && (
          <button type="button" class="quiet" onClick={onSignOut}>
            Sign out
          </button>
        )}
      </header>
      <main ref={main} tabIndex={-1}>
        {/* The inbox is only hidden, so that a half-typed answer survives a look at its run. */}
        <div hidden={route.view !== 'inbox'}>
          <Inbox inbox={inbox} me={me} />
        </div>
        {route.view === 'runs' && <RunList />}
        {route.view === 'run' && <RunView key={route.runId} runId={route.runId} me={me} />}
      </main>
    </>
  );
}
