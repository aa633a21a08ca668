export { createHandler, type HandlerOptions } from './handler.js';
export type { Identity, Role } from './identity.js';
export type { ApiKey } from './keys.js';
export type { OfferedAgent, ServerLimits } from './options.js';
export { type ServeOptions, type Server, serve } from './serve.js';
