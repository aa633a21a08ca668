/** What a view shows in place of its data, or over it. */
import type { ComponentChildren, VNode } from 'preact';
import { ApiError } from '../api.js';
import { Prose } from './text.js';

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** The notice of an outage floats over the page, so that its coming and going moves nothing. */
export function Outage({ error }: { error: unknown }): VNode | null {
  if (error === undefined) return null;
  return (
    <p class="outage" role="alert">
      <strong>{error instanceof ApiError ? 'The server has a problem.' : 'Cannot reach the server.'}</strong> What you
      see may be out of date. Trying again…
      {error instanceof ApiError && (
        <small>
          <Prose text={error.message} />
        </small>
      )}
    </p>
  );
}
