import { useEffect, useState } from 'preact/hooks';

type Route = { view: 'inbox' } | { view: 'runs' } | { view: 'run'; runId: string };

export const INBOX_LINK = '#/';
export const RUNS_LINK = '#/runs';

export function runLink(runId: string): string {
  return `${RUNS_LINK}/${encodeURIComponent(runId)}`;
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const follow = (): void => setRoute(readRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

function readRoute(): Route {
  if (!location.hash.startsWith(RUNS_LINK)) return { view: 'inbox' };
  const runId = decode(location.hash.slice(RUNS_LINK.length + 1));
  return runId ? { view: 'run', runId } : { view: 'runs' };
}

/** A link that was typed by hand may hold a bare percent sign. */
function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
