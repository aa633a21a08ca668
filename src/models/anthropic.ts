import { isObject } from '../json/values.js';
import type { Rule } from '../options/rules.js';
import { pricesOf } from './caching.js';
import { MESSAGES_PARAMS, messagesFormat } from './formats/messages/format.js';
import type { Defaults, Endpoint } from './http/endpoint.js';
import { type Api, httpModel } from './http/http-model.js';
import { makeClient, type SdkResource } from './http/sdk.js';
import type { Model } from './model.js';
import { checkModelOptions, type ModelOptions } from './options.js';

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

  function apiAt(endpoint: Endpoint): Api {
    const connect = async (): Promise<SdkResource> =>
      (options.client ?? makeClient((await import('@anthropic-ai/sdk')).Anthropic, endpoint, ANTHROPIC_DEFAULTS))
        .messages;
    return { name: 'messages', format: messagesFormat(options.cacheTtl), connect };
  }

  const priced = { ...options, prices: pricesOf(options) };
  return httpModel(priced, { name: providerOf(options.client), defaults: ANTHROPIC_DEFAULTS, apiAt });
}

/** A cloud's client is known by shape, as its SDK is the user's. */
function providerOf(client: object = {}): string {
  if ('awsRegion' in client) return 'aws.bedrock';
  return 'projectId' in client ? 'gcp.vertex_ai' : 'anthropic';
}
