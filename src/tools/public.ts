/** What `pawl` exports of tools. With `core/public.ts`, it is all that Pawl's own sources may import of the runtime. */
export { askUser } from './client-tools.js';
export type { ConnectorOptions, OperationOptions } from './connectors/options.js';
export type { RunContext, ToolContext } from './context.js';
export type { ApprovalOptions, Decision, ToolOptions } from './options.js';
export type { Connector, ToolSource } from './source.js';
export { type Tool, tool } from './tool.js';
export { NoEffectError, TokenError, ToolError } from './tool-error.js';
