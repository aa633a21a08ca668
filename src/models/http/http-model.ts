import { messageOf, PawlError } from '../../core/errors.js';
import { ModelError } from '../errors.js';
import type { Model, ModelReply, ModelRequest, ReplyOptions } from '../model.js';
import type { ModelOptions } from '../options.js';
import { mapToolNames } from '../tool-names.js';
import type { Format, Target } from '../wire/format.js';
import { wellFormed } from '../wire/well-formed.js';
import { type Defaults, type Endpoint, resolveEndpoint, type SdkClient } from './endpoint.js';
import { explain } from './explain.js';
import { failureOf } from './failure.js';
import { post, type SdkResource } from './sdk.js';
import { readStream } from './stream.js';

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
      host,
      maxOutputTokens,
      names: mapToolNames(request.tools.map((tool) => tool.name)),
    };
    const { body, reader } = format.begin(request, target);
    Object.assign(body, withoutUndefined(params));
    const fullBody = wellFormed(format.reconcile?.(body) ?? body);
    try {
      let shown = 0;
      const onEvent = (): void => {
        if (reader.said.length > shown) onText?.(reader.said);
        shown = reader.said.length;
      };
      const send = (signal: AbortSignal): Promise<Response> => post(resource, fullBody, { signal, headers });
      await readStream(send, reader, { signal, idleTimeoutMs, onEvent });
    } catch (error) {
      const salvaged = reader.salvage?.(failureOf(error));
      if (salvaged) return salvaged;
      throw error;
    }
    return reader.finish();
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
