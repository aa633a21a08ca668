import type { Message, ToolSpec } from '../core/messages.js';
import { NO_USAGE, type Usage } from '../core/usage.js';
import type { JsonObject } from '../json/values.js';
import { type Model, ModelError, type ModelErrorCode } from '../models/model.js';

/** A string is an answer with no calls. With `error`, the request fails as a provider's would. */
export type ScriptedReply =
  | string
  | { error: ModelErrorCode }
  | {
      text?: string;
      calls?: { name: string; input?: object }[];
      stop?: 'refused' | 'truncated';
      usage?: Partial<Usage>;
    };

/** The replies of a run in order, or a function that makes each from the request. */
export type Script =
  | readonly ScriptedReply[]
  | ((request: {
      instructions: string;
      tools: readonly ToolSpec[];
      messages: readonly Message[];
      /** The step's number, from 1. It is absent when compaction asks for a summary. */
      step?: number;
    }) => ScriptedReply | Promise<ScriptedReply>);

/** A model that needs no provider. It keeps no state, so it serves any number of runs and survives a restart. */
export function scriptedModel(
  script: Script,
  options: Partial<Pick<Model, 'name' | 'attempts' | 'contextTokens' | 'prices'>> = {},
): Model {
  return {
    name: options.name ?? 'scripted',
    contextTokens: options.contextTokens,
    prices: options.prices,
    attempts: options.attempts ?? 3,
    async reply(request) {
      const scripted = typeof script === 'function' ? await script(request) : replyAt(script, request.step);
      if (scripted === undefined) {
        throw new ModelError('model_rejected', `The script has no reply number ${request.step}. Add one.`);
      }
      const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
      if ('error' in reply) throw new ModelError(reply.error, `The script fails with ${reply.error}.`);
      return {
        text: reply.text ?? '',
        calls: (reply.calls ?? []).map(({ name, input = {} }) => ({ name, input: input as JsonObject })),
        stop: reply.stop ?? 'done',
        usage: { ...NO_USAGE, ...reply.usage },
      };
    },
  };
}

function replyAt(replies: readonly ScriptedReply[], step: number | undefined): ScriptedReply | undefined {
  return step === undefined ? 'The earlier steps went as scripted.' : replies[step - 1];
}
