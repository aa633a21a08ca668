import { redactor } from '../../core/secrets.js';
import { ModelError, type ModelErrorCode } from '../errors.js';
import type { ModelOptions } from '../options.js';
import { CLIENT_SECRETS, type Defaults, type Endpoint, type SdkClient } from './endpoint.js';
import type { Failure } from './failure.js';

export interface Setting {
  options: ModelOptions<SdkClient>;
  defaults: Defaults;
  endpoint: Endpoint;
}

const MAX_DETAIL_LENGTH = 500;
const MAX_NAME_LENGTH = 200;

/** Words a failure for a person: which model, what happened and what to do, with every secret removed. */
export function explain(failure: Failure, setting: Setting): ModelError {
  const subject = `Model "${setting.options.model.slice(0, MAX_NAME_LENGTH)}"`;
  const { origin } = new URL(setting.endpoint.baseURL);
  // Secrets go first, as cutting the text could leave half of one that no longer matches.
  const detail = shorten(redact(failure.message, secretsOf(setting)));
  const message = `${subject} at ${origin} failed: ${detail} ${advice(failure.code, setting)}`;
  return new ModelError(failure.code, message.toWellFormed(), failure.details);
}

function advice(code: ModelErrorCode, { options, defaults, endpoint }: Setting): string {
  const baseURL = options.client ? "the client's base URL" : `"baseURL" or ${defaults.baseURLVariable}`;
  switch (code) {
    case 'model_auth':
      return options.client
        ? "Check the client's credentials."
        : `Check the key in "apiKey" or ${defaults.keyVariables[0]}, and that it may use this model.`;
    case 'model_quota':
      return "Add credit to the provider's account, or raise its quota or spending limit.";
    case 'model_not_found':
      return endpoint.official ? "Check the model's name." : `Check the model's name, and the path in ${baseURL}.`;
    case 'context_overflow':
      return 'Send less input, return less from tools, or use a model with a larger context window.';
    case 'model_rejected':
      return "Sending it again would not help. Check the model's options and the agent's tools.";
    case 'model_unavailable':
      if (options.client) return `If this lasts, check the network, the provider's status and ${baseURL}.`;
      return endpoint.official
        ? "If this lasts, check the network and the provider's status."
        : `If this lasts, check that the server is running and that ${baseURL} points to it.`;
  }
}

function secretsOf({ options: { client, headers }, endpoint }: Setting): unknown[] {
  const { username, password, searchParams } = new URL(endpoint.baseURL);
  const inURL = [username, password, ...searchParams.values()];
  const inClient = CLIENT_SECRETS.map((field) => client?.[field]);
  return [endpoint.apiKey, ...inClient, ...Object.values(headers ?? {}), ...inURL];
}

function redact(text: string, secrets: unknown[]): string {
  const words = redactor(secrets)(text).split(/\s+/);
  // OpenAI quotes both ends of a wrong key, with stars between them. Fetch quotes a URL that has a password. AWS
  // quotes the headers of a request whose signature is wrong, with a session token that the client may not show.
  const revealing = (word: string): boolean => /\*{4}|:\/\/[^/]*@|x-amz-security-token:/i.test(word);
  return words.map((word) => (revealing(word) ? '[redacted]' : word)).join(' ');
}

function shorten(text: string): string {
  if (text.length > MAX_DETAIL_LENGTH) return `${text.slice(0, MAX_DETAIL_LENGTH)}…`;
  return `${text.trim().replace(/\.$/, '')}.`;
}
