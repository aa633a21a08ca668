export * from '../core/public.js';
export type { AgentRef } from '../core/start.js';
export { directoryStore } from '../storage/directory-store.js';
export type { Store } from '../storage/store.js';
export type { AnswerOutcome } from './answer.js';
export { type ConnectOptions, connect, type Pawl } from './connect.js';
export type { ListOptions, RunInfo, RunPage } from './list.js';
export type { Run } from './run.js';
export type { StartOptions } from './start.js';
