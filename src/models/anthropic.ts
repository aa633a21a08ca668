import { isObject } from '../json/values.js';
import type { Rule } from '../options/rules.js';
import { pricesOf } from './caching.js';
import type { Defaults, Endpoint } from './http/endpoint.js';
import { type Connection, httpModel } from './http/http-model.js';
import { makeClient, type SdkResource } from './http/sdk.js';
import type { Model } from './model.js';
import { checkModelOptions, type ModelOptions } from './options.js';
import { MESSAGES_PARAMS, messages } from './wire/messages.js';

/** What Pawl uses of an `Anthropic`, `AnthropicBedrock` or `AnthropicVertex` client. */
export interface AnthropicClient {
  readonly baseURL: string;
  readonly messages: SdkResource;
}

export interface AnthropicOptions extends ModelOptions<AnthropicClient> {}

export const ANTHROPIC_DEFAULTS: Defaults = {
  baseURL: 'https://api.anthropic.com',
  baseURLVariable: 'ANTHROPIC_BASE_URL',
  keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  headersVariable: 'ANTHROPIC_CUSTOM_HEADERS',
};

const aClient: Rule = {
  expected: 'a client made with one of the "@anthropic-ai" SDKs',
  accepts: (value) => isObject(value) && isObject(value.messages) && URL.canParse(String(value.baseURL)),
};

/** A model behind Anthropic's Messages API. Throws `invalid_definition` if the options are unusable. */
export function anthropic(options: AnthropicOptions): Model {
  checkModelOptions('anthropic()', options, { rules: { client: aClient }, ownedParams: MESSAGES_PARAMS });

  async function connect(endpoint: Endpoint): Promise<Connection> {
    const client: AnthropicClient =
      options.client ?? makeClient((await import('@anthropic-ai/sdk')).Anthropic, endpoint);
    return { format: messages(options.cacheTtl), resource: client.messages };
  }

  const priced = { ...options, prices: pricesOf(options) };
  return httpModel(priced, { name: providerOf(options.client), defaults: ANTHROPIC_DEFAULTS, connect });
}

/** A cloud's client is known by shape, as its SDK is the user's. */
function providerOf(client: object = {}): string {
  if ('awsRegion' in client) return 'aws.bedrock';
  return 'projectId' in client ? 'gcp.vertex_ai' : 'anthropic';
}
