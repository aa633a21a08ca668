import { PawlError } from '../errors/errors.js';
import { ANTHROPIC_DEFAULTS, anthropic } from './anthropic.js';
import { aDialect, type Dialect } from './dialects.js';
import { baseURLFrom, type Env, readVariable } from './http/endpoint.js';
import type { Model } from './model.js';
import { OPENAI_DEFAULTS, openai } from './openai.js';

const PROVIDERS = {
  openai: { ...OPENAI_DEFAULTS, model: 'gpt-5.4' },
  anthropic: { ...ANTHROPIC_DEFAULTS, model: 'claude-sonnet-5-6' },
};
type ProviderName = keyof typeof PROVIDERS;
const NAMES: ProviderName[] = ['openai', 'anthropic'];

/**
 * The model that the environment names, or `undefined` if it names no provider. Throws `invalid_definition` if a
 * setting is wrong or ambiguous. A missing key is left to the model's `check`.
 */
export function modelFromEnv(env: Record<string, string | undefined> = process.env): Model | undefined {
  const name = readChoice(env, 'LLM_PROVIDER', NAMES) ?? inferProvider(env);
  if (name === undefined) return undefined;
  const provider = PROVIDERS[name];
  const api = readChoice(env, 'LLM_API', ['responses', 'chat']);
  const dialect = readVariable(env, 'LLM_DIALECT')?.toLowerCase();
  if (dialect !== undefined && !aDialect.accepts(dialect)) {
    throw new PawlError('invalid_definition', `LLM_DIALECT must be ${aDialect.expected}.`);
  }
  // Every value is given, so that nothing falls back to a `process.env` that the caller did not pass.
  const options = {
    model: readVariable(env, 'LLM_MODEL') ?? provider.model,
    baseURL: baseURLFrom(env, provider),
    apiKey: readVariable(env, ...provider.keyVariables) ?? '',
  };
  if (name === 'openai') return openai({ ...options, api, dialect: dialect as Dialect | undefined });
  if (api === undefined && dialect === undefined) return anthropic(options);
  const fault = `${api ? 'LLM_API' : 'LLM_DIALECT'} applies only to OpenAI, but the provider is Anthropic`;
  throw new PawlError('invalid_definition', `${fault}. Unset it.`);
}

function inferProvider(env: Env): ProviderName | undefined {
  const found = NAMES.flatMap((name) => {
    const { keyVariables, baseURLVariable } = PROVIDERS[name];
    const variable = [...keyVariables, baseURLVariable].find((candidate) => readVariable(env, candidate));
    return variable ? [{ name, variable }] : [];
  });
  if (found.length <= 1) return found[0]?.name;
  const both = found.map(({ variable }) => variable).join(' and ');
  throw new PawlError('invalid_definition', `${both} are both set. Set LLM_PROVIDER to "openai" or "anthropic".`);
}

/** A wrong value is not quoted, in case it is a key in the wrong variable. */
function readChoice<const Choice extends string>(env: Env, variable: string, choices: Choice[]): Choice | undefined {
  const value = readVariable(env, variable)?.toLowerCase();
  const choice = choices.find((candidate) => candidate === value);
  if (value === undefined || choice !== undefined) return choice;
  throw new PawlError('invalid_definition', `${variable} must be "${choices.join('" or "')}".`);
}
