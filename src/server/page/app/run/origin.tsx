import type { VNode } from 'preact';
import type { RunInfo } from '../../../../client/list.js';
import { Exact, Prose } from '../ui/text.js';
import { Messages } from './messages.js';

interface Props {
  run: Pick<RunInfo, 'id' | 'request' | 'user' | 'tenant'>;
  isConversation?: boolean;
}

/** Who asked for what. A run lists only the start of its last message, which may be just "Yes, do it". */
export function Origin({ run: { id, request, user, tenant }, isConversation }: Props): VNode {
  return (
    <div class="origin">
      <p class="hint">
        {isConversation ? 'Latest request' : 'Request'}
        {user && <Party word="from" name={user} />}
        {tenant && <Party word="at" name={tenant} />}
      </p>
      <p>
        <Prose text={request} />
      </p>
      <Messages runId={id} />
    </div>
  );
}

function Party({ word, name }: { word: string; name: string }): VNode {
  return (
    <>
      {` ${word} `}
      <b>
        <Exact text={name} />
      </b>
    </>
  );
}
