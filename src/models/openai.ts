import { isObject } from '../core/json.js';
import { oneOf, type Rule } from '../core/options.js';
import type { Defaults, Endpoint } from './http/endpoint.js';
import { type Connection, httpModel } from './http/http-model.js';
import { clientOptions, type SdkResource } from './http/sdk.js';
import type { Model } from './model.js';
import { checkModelOptions, type ModelOptions } from './options.js';
import { chat } from './wire/chat.js';
import { responses } from './wire/responses.js';

/** What Pawl uses of an `OpenAI` or `AzureOpenAI` client. */
export interface OpenAIClient {
  readonly baseURL: string;
  readonly responses: SdkResource;
  readonly chat: { readonly completions: SdkResource };
}

export interface OpenAIOptions extends ModelOptions<OpenAIClient> {
  /** Defaults to `responses` on OpenAI's own host, and to `chat`, which more servers speak, anywhere else. */
  api?: 'responses' | 'chat';
}

export const OPENAI_DEFAULTS: Defaults = {
  baseURL: 'https://api.openai.com/v1',
  baseURLVariable: 'OPENAI_BASE_URL',
  keyVariables: ['OPENAI_API_KEY'],
};

const aClient: Rule = {
  expected: 'a client made with the "openai" package',
  accepts: (value) => isObject(value) && isObject(value.chat) && URL.canParse(String(value.baseURL)),
};

/** A model on OpenAI or a compatible server. Throws `invalid_definition` if the options are unusable. */
export function openai(options: OpenAIOptions): Model {
  checkModelOptions('openai()', options, {
    rules: { client: aClient, api: oneOf('responses', 'chat') },
    ownedParams: [...responses.ownedParams, ...chat.ownedParams],
  });

  async function connect(endpoint: Endpoint): Promise<Connection> {
    const client: OpenAIClient = options.client ?? new (await import('openai')).OpenAI(clientOptions(endpoint));
    const api = options.api ?? (endpoint.official ? 'responses' : 'chat');
    return api === 'responses'
      ? { format: responses, resource: client.responses }
      : { format: chat, resource: client.chat.completions };
  }

  return httpModel(options, { name: providerOf(options.client), defaults: OPENAI_DEFAULTS, connect });
}

/** Azure's client is known by shape, as its SDK is the user's copy. */
function providerOf(client: object = {}): string {
  return 'apiVersion' in client ? 'azure.ai.openai' : 'openai';
}
