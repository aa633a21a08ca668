import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { MAX_REPLY_BYTES } from '../core/bounds.js';
import { jsonBytes } from '../core/json.js';
import type { CallModelInput, Reply } from '../core/protocol.js';
import { ModelAttempt } from './ask-model.js';
import { checkOutput } from './check-output.js';
import { currentExecution, ownHistory } from './context.js';
import { askerFor } from './find-tool.js';
import type { Host } from './host.js';
import { planCalls } from './plan-calls.js';
import type { Pulse } from './pulse.js';

export async function callModel(host: Host, input: CallModelInput, pulse: Pulse): Promise<Reply> {
  // Readers take back the failed attempt's text now, as this one may think for minutes before it writes.
  if (input.stream && activityInfo().attempt > 1) pulse.show('');
  const agent = host.agent(input.run.agent);
  const lineup = agent.model(input.model);
  const { hash, preamble, messages } = await host.windows.extend(ownHistory(host), input.delta);
  const { instructions, tools } = preamble;
  const request = { instructions, tools, messages, toolChoice: input.toolChoice, step: input.step };
  const attempt = new ModelAttempt(lineup, messages);
  const { model } = attempt;
  const answer = await attempt.ask(request, input.stream ? (text) => pulse.show(text) : undefined);
  if (answer.isOutOfContext && messages.some(({ role }) => role === 'assistant')) {
    throw ApplicationFailure.nonRetryable(`${model.name} ran out of context during its reply.`, 'context_overflow');
  }
  const { calls, plans } = await planCalls(answer, {
    ...input,
    ...currentExecution(),
    agent,
    preamble,
    asker: askerFor(host, input.run),
    contextTokens: model.contextTokens,
  });
  const reply: Reply = {
    hash,
    step: input.step,
    model: model.name,
    message: { role: 'assistant', content: answer.text, calls, native: answer.native, rests: attempt.rests },
    plans,
    stop: answer.stop,
    usage: answer.usage,
    streamed: input.stream || undefined,
    ...(input.wantsOutput && (await checkOutput(agent, answer))),
  };
  const bytes = jsonBytes(reply);
  if (bytes <= MAX_REPLY_BYTES) return reply;
  throw ApplicationFailure.nonRetryable(
    `The reply of ${reply.model} takes ${bytes} bytes to record, and the limit is ${MAX_REPLY_BYTES}. ` +
      'Lower the model’s maxOutputTokens.',
    'reply_too_large',
  );
}
