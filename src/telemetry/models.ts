import { type Attributes, SpanKind } from '@opentelemetry/api';
import { activityInfo, log } from '@temporalio/activity';
import type { SpanRef } from '../core/spans.js';
import { withCost } from '../core/usage.js';
import type { WindowRequest } from '../models/ask.js';
import type { Model, ModelReply } from '../models/model.js';
import { runAttributes } from './activity.js';
import { contentOfChat, finishReasonOf } from './content.js';
import { type Fault, faultOf, safely } from './fault.js';
import { countUsage, recordDuration } from './metrics.js';
import { endSpan, type SpanStart, startSpan, untraced } from './spans.js';

/** Reports one request to a model, whether it is for a step or a summary, and whether or not it fails. */
export async function observeRequest<Reply extends ModelReply>(
  { agent, turn, model, request }: { agent: string; turn?: SpanRef; model: Model; request: WindowRequest },
  ask: () => Promise<Reply>,
): Promise<Reply> {
  const startedAtMs = performance.now();
  const span = turn && safely(() => startSpan(chatSpan(model, agent, request), turn));
  let reply: ModelReply | undefined;
  let fault: Fault | undefined;
  try {
    // A provider SDK's own span would count the tokens again, and has its own switch for content.
    const answer = await untraced(ask);
    reply = answer;
    return answer;
  } catch (error) {
    fault = faultOf(error);
    throw error;
  } finally {
    safely(() => {
      const priced = reply && { ...reply, usage: withCost(reply.usage, model.prices) };
      const labels = { agent, model: model.name };
      const [outcome, durationMs] = [fault?.type ?? 'ok', Math.round(performance.now() - startedAtMs)];
      recordDuration('pawl_model_duration_ms', durationMs, { ...labels, outcome });
      if (priced) countUsage(priced.usage, labels);
      log.debug('Model request ended', {
        model: model.name,
        step: request.step,
        outcome,
        durationMs,
        ...priced?.usage,
      });
      const content = (): Attributes => contentOfChat(request, reply);
      if (span) endSpan(span, { attributes: priced && replyAttributes(priced), content, fault });
    });
  }
}

function chatSpan({ name, provider }: Model, agent: string, { step }: WindowRequest): SpanStart {
  const attributes = {
    ...runAttributes(agent),
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': provider,
    'gen_ai.request.model': name,
    'pawl.step': step,
    'pawl.attempt': activityInfo().attempt,
  };
  return { name: `chat ${name}`, kind: SpanKind.CLIENT, attributes };
}

function replyAttributes(reply: ModelReply): Attributes {
  const { usage } = reply;
  return {
    'gen_ai.response.finish_reasons': [finishReasonOf(reply)],
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
    'gen_ai.usage.cache_write.input_tokens': usage.cacheWriteTokens,
    'pawl.cost_usd': usage.costUsd,
    'pawl.usage_estimated': usage.isEstimated,
  };
}
