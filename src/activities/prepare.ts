import { ApplicationFailure } from '@temporalio/activity';
import { findPreambleFault } from '../agents/catalogue.js';
import { MAX_CONTEXT_TOKENS, MAX_TOOLS } from '../core/bounds.js';
import { messageOf } from '../core/errors.js';
import { HOOK_NAMES } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import { resolveLimits } from '../core/limits.js';
import type { ToolSpec } from '../core/messages.js';
import type { PrepareInput, TurnPlan } from '../core/protocol.js';
import { DEFAULT_TOOL_CONCURRENCY } from '../core/slots.js';
import { preview } from '../core/text.js';
import { broughtTool } from '../tools/client-tools.js';
import type { Tool } from '../tools/tool.js';
import { parseContext } from './context.js';
import type { Host } from './host.js';
import type { HostedAgent } from './hosted-agent.js';
import { runUserCode } from './user-code.js';

/** Records what the turn needs of the agent's definition, so that a deploy can change neither it nor its replay. */
export async function prepare(host: Host, input: PrepareInput): Promise<TurnPlan> {
  const agent = host.agent(input.agent);
  const { definition } = agent;
  const instructions = [definition.instructions, input.instructions].filter(Boolean).join('\n\n');
  const brought = broughtBy(input);
  // A name may not be taken over even from a tool that is not allowed, as `requires` and `beforeTool` go by names.
  const fault = findPreambleFault(instructions, [...agent.tools, ...brought]);
  if (fault !== undefined) throw refusal(`With what the run adds to agent "${agent.name}", ${fault}.`);

  const allowed = [...allowedOf(agent, input), ...brought];
  // The reader is offered from the start, as adding it later would void the provider's cache and thinking blocks.
  const storesResults = host.store !== undefined && allowed.length > 0 && allowed.length < MAX_TOOLS;
  const tools = storesResults ? [...allowed, agent.readResult] : allowed;
  const { name, attempts, contextTokens = MAX_CONTEXT_TOKENS } = agent.model(input.model);
  const context = await runUserCode(() => parseContext(agent, input.context));
  return {
    preamble: { instructions, tools: tools.map(toSpec) },
    context: context.json,
    limits: resolveLimits(definition.limits, input.limits),
    toolConcurrency: input.toolConcurrency ?? definition.toolConcurrency ?? DEFAULT_TOOL_CONCURRENCY,
    unattended: input.unattended,
    model: { name, picked: input.model, attempts, contextTokens: Math.min(contextTokens, MAX_CONTEXT_TOKENS) },
    storesResults,
    hooks: HOOK_NAMES.filter((name) => definition.onEvent?.[name]),
  };
}

function toSpec({ name, description, schema, internals }: Tool): ToolSpec {
  return { name, description, schema, isBrought: internals.policy.isBrought };
}

function broughtBy({ tools = [] }: PrepareInput): Tool[] {
  try {
    return tools.map(({ name, description, input }) => broughtTool({ name, description, schema: input as JsonObject }));
  } catch (error) {
    throw refusal(messageOf(error));
  }
}

function refusal(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(preview(message, 1000), 'invalid_argument');
}

function allowedOf(agent: HostedAgent, { allowedTools, tools: brought = [] }: PrepareInput): Tool[] {
  const { tools } = agent;
  if (!allowedTools) return tools;
  const names = [...tools, ...brought].map(({ name }) => name);
  const unknown = allowedTools.filter((name) => !names.includes(name));
  if (unknown.length === 0) return tools.filter(({ name }) => allowedTools.includes(name));
  // It is retryable: during a rolling deploy, another worker may have the tool.
  throw ApplicationFailure.retryable(
    `"allowedTools" names ${preview(unknown.join(', '), 500)}, but the tools of agent "${agent.name}" are: ` +
      `${preview(names.join(', ') || 'none', 1000)}. Correct the list.`,
    'unknown_tool',
  );
}
