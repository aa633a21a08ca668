import { aBoolean, anObject, checkOptions, type Rule } from '../../options/rules.js';
import {
  type ConnectorOptions,
  type ConnectorPolicy,
  checkConnectorOptions,
  joinPolicies,
  POLICY_RULES,
} from '../../tools/connectors/options.js';
import type { RunContext } from '../../tools/context.js';
import { aHeadersOption, type HeadersOption } from '../headers.js';

export interface McpServerOptions<Deps = unknown, Context = unknown> extends ConnectorOptions<Deps, Context> {
  /** For a server with a `url`. With a function, each distinct set of headers has its own connection and tools. */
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

const OWN_RULES: Record<string, Rule> = { headers: aHeadersOption, trusted: aBoolean };

export const SERVER_OPTION_KEYS: readonly string[] = Object.keys({ ...POLICY_RULES, ...OWN_RULES, tools: anObject });

export function checkMcpOptions(options: unknown): void {
  checkOptions('mcpTools', options, { ...POLICY_RULES, ...OWN_RULES, servers: anObject }, 'invalid_definition');
  const { servers = {}, ...general } = options as McpOptions;
  checkServerOptions('mcpTools', general);
  for (const [name, own] of Object.entries(servers)) {
    if (own !== false && own !== undefined) checkServerOptions(`mcpTools, server ${JSON.stringify(name)}`, own);
  }
}

export function checkServerOptions(subject: string, options: unknown): void {
  checkConnectorOptions(subject, options, OWN_RULES);
}

/** The particular wins, field by field, so that a tool's `approval` is not lost to its `timeoutMs` in another layer. */
export function joinServerOptions(general: McpServerOptions, particular: McpServerOptions): McpServerOptions {
  const tools = new Map(Object.entries(general.tools ?? {}));
  for (const [name, own] of Object.entries(particular.tools ?? {})) {
    const earlier = tools.get(name);
    tools.set(name, earlier && own ? joinPolicies(earlier, own) : (own ?? earlier));
  }
  return { ...joinPolicies(general, particular), tools: Object.fromEntries(tools) };
}
