import { NO_USAGE } from '../../core/usage.js';
import { messageOf, PawlError } from '../../errors/errors.js';
import type { Model, ModelReply, ModelRequest, ReplyOptions } from '../model.js';
import { ModelError } from '../model.js';
import type { ModelOptions } from '../options.js';
import { mapToolNames } from '../tool-names.js';
import { UsageMeter } from '../wire/estimate.js';
import type { Format, Target } from '../wire/format.js';
import { OPENS_IN_PROMPT } from '../wire/meanings.js';
import { afterUnopened, LiveAnswer, tagsOf, withoutReasoning } from '../wire/reasoning.js';
import { wellFormed } from '../wire/well-formed.js';
import { type Defaults, type Endpoint, resolveEndpoint, type SdkClient } from './endpoint.js';
import { explain, explainBotched } from './explain.js';
import { Failure, failureOf } from './failure.js';
import { post, type SdkResource } from './sdk.js';
import { type Fragment, readStream } from './stream.js';

export interface Provider {
  /** As OpenTelemetry's GenAI conventions have it. */
  name: string;
  defaults: Defaults;
  /** Loads the SDK and picks the wire format. It runs on the first request. */
  connect(endpoint: Endpoint): Promise<Connection>;
}

export interface Connection {
  format: Format;
  resource: SdkResource;
}

const DEFAULT_IDLE_TIMEOUT_MS = 5 * 60_000;

/** A model reached through a provider's SDK. The options stay in this closure, so logging the model shows no key. */
export function httpModel(options: ModelOptions<SdkClient>, { name, defaults, connect }: Provider): Model {
  const { model, attempts, maxOutputTokens, params, headers, idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS } = options;
  let connecting: Promise<Connection> | undefined;
  let resolved: Endpoint | undefined;
  const tags = tagsOf(model);
  // Reasoning with no opening tag shows itself only as it ends, so a reply is expected to begin as the last one did.
  let opensInPrompt = OPENS_IN_PROMPT.test(model);

  // The environment is read on first use, as a program often loads its .env file after importing its agents.
  function locate(): Endpoint {
    resolved ??= resolveEndpoint(options, defaults);
    return resolved;
  }

  async function ask(request: ModelRequest, { signal, onText }: ReplyOptions): Promise<ModelReply> {
    connecting ??= connect(locate());
    const { format, resource } = await connecting;
    const host = new URL(locate().baseURL).hostname;
    const target: Target = {
      model,
      // Reasoning is sealed for one account, and the same model elsewhere refuses it.
      author: `${format.name}:${model}@${host}${request.namesakes ? `#${request.namesakes}` : ''}`,
      maxOutputTokens,
      names: mapToolNames(request.tools.map((tool) => tool.name)),
    };
    const { body, reader } = format.begin(request, target);
    Object.assign(body, withoutUndefined(params));
    const fullBody = wellFormed(format.reconcile?.(body) ?? body);
    const send = (signal: AbortSignal): Promise<Response> => post(resource, fullBody, { signal, headers });
    const live = new LiveAnswer(tags, opensInPrompt);
    const meter = new UsageMeter(request);
    const onFragment = (fragment: Fragment): void => {
      const { length } = live.shown;
      live.add(fragment);
      if (live.shown.length > length) onText?.(live.shown);
      meter.add(fragment);
    };
    let reply: ModelReply;
    try {
      await readStream(send, reader, { signal, idleTimeoutMs, onFragment });
      reply = reader.finish();
    } catch (error) {
      const failure = failureOf(error);
      const { code, message, details } = failure;
      if (details.botched === undefined) throw new Failure(code, message, { ...details, usage: meter.ofFailure() });
      // The same request is likely to be botched in the same way, so the model is told of its mistake.
      const call = explainBotched(failure, target.names, { options, defaults, endpoint: locate() });
      reply = { text: reader.said, calls: [call], stop: 'done', usage: NO_USAGE };
      meter.add({ arguments: details.botched });
    }
    if (reply.text && reply.stop === 'done')
      opensInPrompt = afterUnopened(reply.text, reply.calls.length > 0) !== undefined;
    return withoutReasoning({ ...reply, usage: meter.ofReply(reply) }, tags);
  }

  return {
    name: model,
    provider: name,
    attempts,
    contextTokens: options.contextTokens,
    prices: options.prices,
    check: (): void => void locate(),
    async reply(request: ModelRequest, { signal, onText }: ReplyOptions): Promise<ModelReply> {
      try {
        return await ask(request, { signal, onText });
      } catch (error) {
        signal.throwIfAborted();
        if (resolved) throw explain(failureOf(error), { options, defaults, endpoint: resolved });
        const lacksKey = error instanceof PawlError && error.code === 'missing_key';
        throw new ModelError(lacksKey ? 'model_auth' : 'model_rejected', messageOf(error));
      }
    },
  };
}

function withoutUndefined(fields: object = {}): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
