import { ApplicationFailure } from '@temporalio/activity';
import { MAX_CONTEXT_TOKENS, MAX_TOOLS } from '../core/bounds.js';
import { HOOK_NAMES } from '../core/events.js';
import { resolveLimits } from '../core/limits.js';
import type { PrepareInput, TurnPlan } from '../core/protocol.js';
import { preview } from '../core/text.js';
import { READ_RESULT } from '../tools/stored-results.js';
import type { Tool } from '../tools/tool.js';
import { parseContext } from './context.js';
import { type Host, type HostedAgent, toolOf } from './host.js';
import { runUserCode } from './user-code.js';

const DEFAULT_TOOL_CONCURRENCY = 8;

/** Records what the turn needs of the agent's definition, so that a deploy can change neither it nor its replay. */
export async function prepare(host: Host, input: PrepareInput): Promise<TurnPlan> {
  const agent = host.agent(input.agent);
  const allowed = allowedOf(agent, input.allowedTools);
  // The reader is offered from the start, as adding it later would void the provider's cache and thinking blocks.
  const storesResults = host.store !== undefined && allowed.length > 0 && allowed.length < MAX_TOOLS;
  const tools = storesResults ? [...allowed, toolOf(agent, READ_RESULT)] : allowed;
  const { name, attempts, contextTokens = MAX_CONTEXT_TOKENS } = agent.model;
  const context = await runUserCode(() => parseContext(agent, input.context));
  return {
    preamble: {
      instructions: agent.instructions ?? '',
      tools: tools.map(({ name, description, schema }) => ({ name, description, schema })),
    },
    context: context.json,
    limits: resolveLimits(agent.limits, input.limits),
    toolConcurrency: agent.toolConcurrency ?? DEFAULT_TOOL_CONCURRENCY,
    model: { name, attempts, contextTokens: Math.min(contextTokens, MAX_CONTEXT_TOKENS) },
    storesResults,
    hooks: HOOK_NAMES.filter((name) => agent.onEvent?.[name]),
  };
}

function allowedOf(agent: HostedAgent, allowed: string[] | undefined): readonly Tool[] {
  const own = agent.tools.filter(({ name }) => name !== READ_RESULT);
  if (!allowed) return own;
  const names = own.map(({ name }) => name);
  const unknown = allowed.filter((name) => !names.includes(name));
  if (unknown.length === 0) return own.filter(({ name }) => allowed.includes(name));
  // It is retryable: during a rolling deploy, another worker may have the tool.
  throw ApplicationFailure.retryable(
    `"allowedTools" names ${preview(unknown.join(', '), 500)}, but the tools of agent "${agent.name}" are: ` +
      `${preview(names.join(', ') || 'none', 1000)}. Correct the list.`,
    'unknown_tool',
  );
}
