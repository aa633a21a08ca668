import { NO_USAGE } from '../../core/usage.js';
import type { JsonObject } from '../../json/values.js';
import { UsageMeter } from '../estimate.js';
import { Failure, failureOf } from '../failure.js';
import type { Fragment, ParsedReply, RequestFormat } from '../formats/format.js';
import { OPENS_IN_PROMPT } from '../meanings.js';
import {
  DEFAULT_IDLE_TIMEOUT_MS,
  isModelError,
  type Model,
  type ModelIdentity,
  type ModelReply,
  type ModelRequest,
  type ReplyOptions,
} from '../model.js';
import type { ModelOptions } from '../options.js';
import { afterUnopened, LiveAnswer, tagsOf, withoutReasoning } from '../reasoning.js';
import { mapToolNames } from '../tool-names.js';
import { wellFormed } from '../well-formed.js';
import { type Defaults, type Endpoint, resolveEndpoint, type SdkClient } from './endpoint.js';
import { explain, explainBotched } from './explain.js';
import { post, type SdkResource } from './sdk.js';
import { readStream } from './stream.js';

export interface Provider {
  /** The provider's name, as OpenTelemetry's GenAI conventions have it. */
  name: string;
  defaults: Defaults;
  /** Picks the API to speak, once it is known where requests go. */
  apiAt(endpoint: Endpoint): Api;
}

export interface Api extends Pick<ModelIdentity, 'isBoundToPreamble'> {
  /** Part of the model's identity, and so of recorded histories. Never rename one. */
  name: 'chat' | 'responses' | 'messages';
  format: RequestFormat;
  /** Loads the SDK. It runs on the first request. */
  connect(): Promise<SdkResource>;
}

/** A model reached through a provider's SDK. The options stay in this closure, so logging the model shows no key. */
export function httpModel(options: ModelOptions<SdkClient>, { name, defaults, apiAt }: Provider): Model {
  const { model, maxOutputTokens, headers, idleTimeoutMs } = options;
  let located: { endpoint: Endpoint; api: Api } | undefined;
  let connecting: Promise<SdkResource> | undefined;
  const tags = tagsOf(model);
  // Reasoning with no opening tag shows itself only as it ends, so a reply is expected to begin as the last one did.
  let opensInPrompt = OPENS_IN_PROMPT.test(model);

  // The environment is read on first use, as a program often loads its .env file after importing its agents.
  function locate(): { endpoint: Endpoint; api: Api } {
    if (located) return located;
    const endpoint = resolveEndpoint(options, defaults);
    located = { endpoint, api: apiAt(endpoint) };
    return located;
  }

  function identity(): ModelIdentity {
    const { endpoint, api } = locate();
    // Reasoning is sealed for one account, and the same model elsewhere refuses it.
    return {
      id: `${api.name}:${model}@${new URL(endpoint.baseURL).hostname}`,
      isBoundToPreamble: api.isBoundToPreamble,
    };
  }

  async function reply(
    request: ModelRequest,
    { signal, onText, onProgress = () => {} }: ReplyOptions,
  ): Promise<ModelReply> {
    const { endpoint, api } = locate();
    const { instructions, tools } = request;
    const names = mapToolNames(tools.map((tool) => tool.name));
    const context = { model, instructions, tools, names, maxOutputTokens, params: withoutUndefined(options.params) };
    const live = new LiveAnswer(tags, opensInPrompt);
    const meter = new UsageMeter(request);
    let streamed = '';
    const onFragment = (fragment: Fragment): void => {
      const { length } = live.shown;
      streamed += fragment.text ?? '';
      live.add(fragment);
      if (live.shown.length > length) onText?.(live.shown);
      meter.add(fragment);
    };

    let parsed: ParsedReply;
    try {
      connecting ??= api.connect();
      const resource = await connecting;
      const body = wellFormed(api.format.writeBody(request, context));
      const reader = api.format.reader(context);
      onProgress();
      await readStream((signal) => post(resource, body, { signal, headers }), reader, {
        signal,
        onProgress,
        onFragment,
      });
      parsed = reader.finish();
    } catch (error) {
      const isTimeout = isModelError(signal.reason);
      if (!isTimeout) signal.throwIfAborted();
      const silence = `it was silent for ${idleTimeoutMs ?? DEFAULT_IDLE_TIMEOUT_MS} ms`;
      const failure = isTimeout ? new Failure('model_unavailable', silence) : failureOf(error);
      const setup = { options, defaults, endpoint };
      if (failure.details.botched === undefined) throw explain(failure, setup, meter.ofFailure());
      // The same request is likely to be botched in the same way, so the model is told of its mistake.
      parsed = { text: streamed, calls: [explainBotched(failure, names, setup)], stop: 'done' };
      meter.add({ arguments: failure.details.botched });
    }
    if (parsed.text && parsed.stop === 'done') {
      opensInPrompt = afterUnopened(parsed.text, parsed.calls.length > 0) !== undefined;
    }
    return withoutReasoning({ ...parsed, usage: meter.ofReply({ usage: NO_USAGE, ...parsed }) }, tags);
  }

  const { attempts, contextTokens, prices } = options;
  const check = (): void => void locate();
  return { name: model, provider: name, attempts, contextTokens, prices, idleTimeoutMs, check, identity, reply };
}

function withoutUndefined(fields: object = {}): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
