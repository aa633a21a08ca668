/** What `pawl` exports of models: the contract, and the adapters that Pawl has written against it. */
export { type AnthropicOptions, anthropic } from './anthropic.js';
export type { Dialect } from './dialects.js';
export { modelFromEnv } from './from-env.js';
export type { Model } from './model.js';
export { type OpenAIOptions, openai } from './openai.js';
