/** What a pause asks of a person. */
import type { VNode } from 'preact';
import type { PendingPause } from '../../../../client/pending.js';
import type { Pause } from '../../../../core/pause.js';
import type { JsonObject } from '../../../../json/values.js';
import { Exact, Prose } from '../ui/text.js';
import { Arguments } from './arguments.js';

export const KIND_NAMES: Record<Pause['kind'], string> = {
  approval: 'Approval',
  question: 'Question',
  unknown_outcome: 'Unknown outcome',
  client_tool: 'Result needed',
  sign_in: 'Sign-in',
};

const WISHES: Record<Exclude<Pause['kind'], 'question'>, string> = {
  approval: 'wants to run',
  unknown_outcome: 'may or may not have run',
  client_tool: 'needs the result of',
  sign_in: 'needs its user to sign in for',
};

export function Headline({ pause }: { pause: PendingPause }): VNode {
  return (
    <>
      <b>
        <Exact text={pause.via?.agent ?? pause.agent} />
      </b>{' '}
      {pause.kind === 'question' ? (
        'has a question'
      ) : (
        <>
          {WISHES[pause.kind]}{' '}
          <code>
            <Exact text={pause.tool} />
          </code>
        </>
      )}
    </>
  );
}

/** `edited` is what was approved in place of the call's own arguments. */
export function Subject({ pause, edited }: { pause: Pause; edited?: JsonObject }): VNode {
  if (pause.kind === 'question') {
    return (
      <p class="question">
        <Prose text={pause.input.question} />
      </p>
    );
  }
  return (
    <>
      <Arguments input={edited ?? pause.input} />
      {pause.kind === 'sign_in' && (
        <>
          <dl class="facts">
            <dt>Service</dt>
            <dd>
              <Exact text={[pause.provider, ...pause.scopes].join(' · ')} />
            </dd>
            <dt>Link</dt>
            <dd>
              <code class="copyable">{pause.url}</code>
            </dd>
          </dl>
          <p class="hint">
            Send this link to the user who made the request. The agent acts as whoever signs in with it.
          </p>
        </>
      )}
      {pause.kind === 'unknown_outcome' && (
        <>
          <dl class="facts">
            <dt>What went wrong</dt>
            <dd>
              <Prose text={pause.reason} />
            </dd>
            <dt>Idempotency key</dt>
            <dd>
              <code class="copyable">{pause.idempotencyKey}</code>
            </dd>
          </dl>
          <p class="hint">Look for this key in the system that was called, then say what you found.</p>
        </>
      )}
    </>
  );
}
