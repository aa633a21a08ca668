export { type DevServer, type DevServerOptions, startDevServer } from './dev-server.js';
export type { DepsOption, HostingOptions } from './hosting.js';
export { PawlPlugin } from './plugin.js';
export { type PawlWorker, startWorker, type WorkerOptions } from './start-worker.js';
