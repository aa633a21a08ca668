export { PawlError } from '../errors/errors.js';
export type { GivenCall, GivenResult, ToolCall, ToolCallResult } from './calls.js';
export type { Declared, LocalTool, ToolDeclaration, Tools } from './definitions.js';
export { flattenJsonSchema } from './flatten.js';
export type { AgenticInterface, Operation } from './interfaces.js';
export type { MessageFor, Provider, ToolFor } from './shapes.js';
export { extractToolCalls, formatTools } from './standalone.js';
export { type Toolbox, type ToolboxOptions, toolbox } from './toolbox.js';
