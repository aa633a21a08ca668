export { type Agent, type AgentOptions, agent } from './agents/agent.js';
export { define } from './agents/define.js';
export type { AsToolOptions } from './agents/sub-agents.js';
export { type CallTo, isCallTo } from './agents/typed-calls.js';
export { type Auth, type AuthOptions, type CredentialInfo, createAuth } from './auth/auth.js';
export type { CallbackResult } from './auth/callback.js';
export type { AuthProvider } from './auth/providers.js';
export * from './core/public.js';
export * from './models/public.js';
export { type CalculatorOptions, calculator } from './sources/builtin/calculator.js';
export { type ClockOptions, clock } from './sources/builtin/clock.js';
export { type ReaderInput, type ReaderOptions, reader } from './sources/builtin/reader/reader.js';
export { type WebFetchOptions, webFetch } from './sources/builtin/web-fetch.js';
export { type FunctionOptions, type FunctionToolsOptions, functionTools } from './sources/functions/function-tools.js';
export {
  type McpConfig,
  type McpOptions,
  type McpServer,
  type McpServerOptions,
  mcpTools,
} from './sources/mcp/mcp-tools.js';
export { type OpenApiOptions, openApiTools } from './sources/openapi/open-api-tools.js';
export * from './sources/sandbox/public.js';
export * from './storage/public.js';
export * from './tools/public.js';
