import { aBoolean, anObject, checkOptions, type Rule } from '../../options/rules.js';
import type { ConnectorOptions, ConnectorPolicy, RunContext } from '../../tools/public.js';
import { aHeadersOption, type HeadersOption } from '../headers.js';
import { CONNECTOR_POLICY_RULES } from '../options.js';

export interface McpServerOptions<Deps = unknown, Context = unknown> extends ConnectorOptions<Deps, Context> {
  /** Headers for a server with a `url`. With a function, each distinct set has its own connection and tools. */
  headers?: HeadersOption<RunContext<Deps, Context>>;
  /** Whether to believe the server when it says that a tool is read-only or idempotent. The default is `false`. */
  trusted?: boolean;
}

/** Options for all servers. `headers` and `auth` are refused unless just one of them has a `url`. */
export interface McpOptions<Deps = unknown, Context = unknown>
  extends ConnectorPolicy<Deps, Context>,
    Pick<McpServerOptions<Deps, Context>, 'headers' | 'trusted'> {
  /** Options for single servers, by their names in the config. `false` leaves one out. */
  servers?: Record<string, McpServerOptions<Deps, Context> | false | undefined>;
}

/** A server has either a `command` or a `url`. */
export interface McpServer<Deps = unknown, Context = unknown> extends McpServerOptions<Deps, Context> {
  command?: string;
  args?: readonly string[];
  env?: Record<string, string | undefined>;
  envFile?: string;
  cwd?: string;
  url?: string | URL;
  /** `stdio`, `http` or `sse`. Without it, a `url` is tried as `http` and then as `sse`. */
  type?: string;
  /** Another name for `type`. */
  transport?: string;
  disabled?: boolean;
}

export type McpConfig<Deps = unknown, Context = unknown> =
  | { mcpServers: Record<string, McpServer<Deps, Context>> }
  | { servers: Record<string, McpServer<Deps, Context>> }
  | (Record<string, McpServer<Deps, Context>> & { mcpServers?: never; servers?: never });

const SHARED_RULES: Record<string, Rule> = { ...CONNECTOR_POLICY_RULES, headers: aHeadersOption, trusted: aBoolean };
const SERVER_RULES = { ...SHARED_RULES, tools: anObject };

export const SERVER_OPTION_KEYS: readonly string[] = Object.keys(SERVER_RULES);

/** Checks the names of the options, and the values of those that `connector()` does not take. */
export function checkMcpOptions(options: unknown): void {
  checkOptions('mcpTools', options, { ...SHARED_RULES, servers: anObject }, 'invalid_definition');
  for (const [name, own] of Object.entries((options as McpOptions).servers ?? {})) {
    if (own !== false && own !== undefined) checkServerOptions(`mcpTools, server ${JSON.stringify(name)}`, own);
  }
}

export function checkServerOptions(subject: string, options: unknown): void {
  checkOptions(subject, options, SERVER_RULES, 'invalid_definition');
}
