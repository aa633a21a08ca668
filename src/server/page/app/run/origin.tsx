import type { VNode } from 'preact';
import { useCallback, useState } from 'preact/hooks';
import type { RunInfo } from '../../../../client/list.js';
import type { Message } from '../../../../core/messages.js';
import { readMessages } from '../api.js';
import { usePolling } from '../polling.js';
import { Exact, Prose } from '../ui/text.js';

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

/** What the user and the agent said to each other. The messages are read anew each time that they are opened. */
function Messages({ runId }: { runId: string }): VNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <details onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>Read all messages</summary>
      {isOpen && <MessageList runId={runId} />}
    </details>
  );
}

function MessageList({ runId }: { runId: string }): VNode {
  const [messages, setMessages] = useState<Message[]>();
  const error = usePolling(useCallback(async () => void setMessages(await readMessages(runId)), [runId]));
  if (!messages) return <p class="hint">{error ? 'Cannot load the messages. Trying again…' : 'Loading…'}</p>;
  return (
    <dl class="messages">
      {messages
        .filter(({ role, content }) => role === 'user' || (role === 'assistant' && content !== ''))
        .map((message, index) => (
          <div key={index}>
            <dt>{message.role === 'user' ? 'User' : 'Agent'}</dt>
            <dd>
              <Prose text={message.content} />
              {message.role === 'user' && message.attachments && (
                <p class="hint">Attachments not shown here: {message.attachments.length}</p>
              )}
            </dd>
          </div>
        ))}
    </dl>
  );
}
