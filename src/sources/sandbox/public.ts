/** What `pawl` exports of sandboxed programs. */
export type { PocketOptions } from './options.js';
export { pocketTool } from './pocket-tool.js';
export type { Sandbox, SandboxExit, SandboxJob, SandboxNetwork } from './sandbox.js';
