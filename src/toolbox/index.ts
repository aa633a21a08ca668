export { PawlError } from '../errors/errors.js';
export type { GivenCall, GivenResult, ToolCall, ToolCallResult } from './calls.js';
export type { Declared, LocalTool, LocalToolSignatures, ToolDeclaration, Tools } from './definitions.js';
export { flattenJsonSchema } from './flatten.js';
export type { AgenticInterface, Operation } from './interfaces.js';
export type * from './shapes.js';
export { extractToolCalls, formatTools } from './standalone.js';
export { type Toolbox, type ToolboxOptions, toolbox } from './toolbox.js';
