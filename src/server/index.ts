export { createHandler, type HandlerOptions } from './handler.js';
export type { Authenticate, Identity, Role } from './identity.js';
export type { ApiKey } from './keys.js';
export type { ApiOptions, OfferedAgent, ServerLimits } from './options.js';
export { type ServeOptions, type Server, serve } from './serve.js';
export type { SignInOptions, SignInVisitor } from './sign-in.js';
