import type { VNode } from 'preact';
import { useCallback, useState } from 'preact/hooks';
import type { RunInfo } from '../../../../client/list.js';
import { listRuns, type Pages, readPages } from '../api.js';
import { usePolling } from '../polling.js';
import { runLink } from '../route.js';
import { Empty, Loading, Outage } from '../ui/states.js';
import { Exact, Prose } from '../ui/text.js';
import { Age } from '../ui/time.js';
import { StatusBadge } from './status.js';

const POLL_MS = 3000;

export function RunList(): VNode {
  const [pages, setPages] = useState<Pages<RunInfo>>();
  const [pageCount, setPageCount] = useState(1);
  const error = usePolling(
    useCallback(
      async (signal) => {
        const read = await readPages(listRuns, ({ runs }) => runs, pageCount);
        if (!signal.aborted) setPages(read);
        return POLL_MS * read.requests;
      },
      [pageCount],
    ),
  );
  // A run that ends between two requests can be on both pages.
  const runs = [...new Map(pages?.items.map((run) => [run.id, run])).values()];

  return (
    <>
      <div class="heading">
        <h1>Recent runs</h1>
      </div>
      {!pages && <Loading />}
      {pages && runs.length === 0 && !pages.hasMore && (
        <Empty title="No runs yet">They appear here as they start.</Empty>
      )}
      {runs.length > 0 && (
        <ul class="runs panel">
          {runs.map((run) => (
            <Row key={run.id} run={run} />
          ))}
        </ul>
      )}
      {pages?.hasMore && (
        <button type="button" class="more" onClick={() => setPageCount(pageCount + 1)}>
          Load more
        </button>
      )}
      <Outage error={error} />
    </>
  );
}

function Row({ run }: { run: RunInfo }): VNode {
  return (
    <li>
      <a href={runLink(run.id)}>
        <span class="request">
          <Prose text={run.request || run.id} />
        </span>
        <StatusBadge status={run.status} />
        <span class="hint">
          <Exact text={run.user ? `${run.agent} for ${run.user}` : run.agent} /> · <Age at={run.startedAt} />
          {run.kind === 'conversation' && ' · conversation'}
        </span>
      </a>
    </li>
  );
}
