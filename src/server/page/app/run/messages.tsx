import type { VNode } from 'preact';
import { useCallback, useState } from 'preact/hooks';
import type { Message } from '../../../../core/messages.js';
import { readMessages } from '../api.js';
import { usePolling } from '../polling.js';
import { Prose } from '../ui/text.js';

/** What the user and the agent said to each other, read each time that it is opened. */
export function Messages({ runId }: { runId: string }): VNode {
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
