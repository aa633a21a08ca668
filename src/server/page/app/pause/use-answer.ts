import { useRef, useState } from 'preact/hooks';
import type { PendingPause } from '../../../../client/pending.js';
import { type Answer, ApiError, sendAnswer } from '../api.js';
import type { Attempt } from './notice.js';

/** Sends answers to one pause, one at a time, and gives what became of the last. */
export function useAnswer({ runId, id }: PendingPause): [Attempt | undefined, (answer: Answer) => Promise<void>] {
  const [attempt, setAttempt] = useState<Attempt>();
  const isSending = useRef(false);

  async function send(answer: Answer): Promise<void> {
    if (isSending.current) return;
    isSending.current = true;
    setAttempt({ answer, outcome: 'sending' });
    setAttempt({ answer, ...(await sendAnswer(runId, id, answer).catch(toOutcome)) });
    isSending.current = false;
  }

  return [attempt, send];
}

/** Only a refusal shows that an answer had no effect. After any other failure, Temporal may have it. */
function toOutcome(error: unknown): Omit<Attempt, 'answer'> {
  return error instanceof ApiError && error.status < 500
    ? { outcome: 'rejected', reason: error.message }
    : { outcome: 'unconfirmed' };
}
