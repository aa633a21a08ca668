export { PawlError } from '../errors/errors.js';
export type { ToolCall, ToolCallResult } from './calls.js';
export type { LocalTool, ToolDeclaration } from './definitions.js';
export { extractToolCalls } from './extract.js';
export { flattenJsonSchema } from './flatten.js';
export { formatTools } from './format-tools.js';
export type { AgenticInterface, Operation } from './interfaces.js';
export type { MessageFor, Provider, ToolFor } from './shapes.js';
export { type Toolbox, type ToolboxOptions, toolbox } from './toolbox.js';
