/** What `pawl` exports of sandboxed programs. */
export type { PocketOptions, PocketResources } from './options.js';
export { pocketTool } from './pocket-tool.js';
export type { Sandbox, SandboxExit, SandboxJob, SandboxNetwork } from './sandbox.js';
export type { PocketVariables } from './variables.js';
