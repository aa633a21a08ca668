import { ApplicationFailure, activityInfo, cancellationSignal } from '@temporalio/activity';
import { MAX_REPLY_BYTES } from '../core/bounds.js';
import { jsonBytes } from '../core/json.js';
import type { CallModelInput, Reply } from '../core/protocol.js';
import { ModelError } from '../models/errors.js';
import type { Model, ModelReply, ModelRequest } from '../models/model.js';
import { currentExecution, ownHistory } from './context.js';
import type { Host } from './host.js';
import { planCalls } from './plan-calls.js';
import { throwIfInterrupted } from './user-code.js';

const RETRY_WINDOW_MS = 30 * 60_000;
/** The window may have passed while no worker ran, so it alone does not end the retries. */
const MIN_ATTEMPTS = 5;

export async function callModel(host: Host, input: CallModelInput): Promise<Reply> {
  const agent = host.agent(input.agent);
  const { hash, preamble, messages } = await host.windows.extend(ownHistory(), input.delta);
  const answer = await ask(agent.model, { ...preamble, messages, toolChoice: input.toolChoice });
  const { calls, plans } = planCalls(answer, { ...input, agent, offered: preamble.tools, ...currentExecution() });
  const reply: Reply = {
    hash,
    step: input.step,
    model: agent.model.name,
    message: { role: 'assistant', content: answer.text, calls, native: answer.native },
    plans,
    stop: answer.stop,
    usage: answer.usage,
  };
  const bytes = jsonBytes(reply);
  if (bytes <= MAX_REPLY_BYTES) return reply;
  throw ApplicationFailure.nonRetryable(
    `The reply of ${reply.model} takes ${bytes} bytes to record, and the limit is ${MAX_REPLY_BYTES}. ` +
      'Lower the model’s maxOutputTokens.',
    'reply_too_large',
  );
}

async function ask(model: Model, request: ModelRequest): Promise<ModelReply> {
  try {
    return await model.reply(request, { signal: cancellationSignal() });
  } catch (error) {
    throwIfInterrupted();
    if (!(error instanceof ModelError)) throw error;
    throw ApplicationFailure.create({
      message: error.message,
      type: error.code,
      nonRetryable: !error.retryable || isOutOfTime(error.retryAfterMs ?? 0),
      nextRetryDelay: error.retryAfterMs || undefined,
    });
  }
}

/** Slow failures and a provider's own delays would otherwise stretch the retries far past the window. */
function isOutOfTime(delayMs: number): boolean {
  const { attempt, scheduledTimestampMs } = activityInfo();
  const spentMs = attempt < MIN_ATTEMPTS ? 0 : Date.now() - scheduledTimestampMs;
  return spentMs + delayMs > RETRY_WINDOW_MS;
}
