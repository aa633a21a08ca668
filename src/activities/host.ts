import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import type { Agent } from '../agents/agent.js';
import { messageOf, PawlError } from '../core/errors.js';
import { modelFromEnv } from '../models/from-env.js';
import type { Model } from '../models/model.js';
import { NAMES, RunStore } from '../storage/run-store.js';
import type { Store } from '../storage/store.js';
import { readResultTool } from '../tools/stored-results.js';
import type { Tool } from '../tools/tool.js';
import { WindowCache } from './window-cache.js';

export type HostedAgent = Agent['internals'] & { model: Model };

/** What one worker has to offer its activities. */
export class Host {
  readonly windows = new WindowCache();
  /** Set once the worker has connected, as the server can name the store. */
  store?: Store;
  private readonly agents = new Map<string, HostedAgent>();

  /** Throws if an agent could never run, so that the fault shows at start-up and not in the first run. */
  constructor(
    agents: readonly Agent[],
    readonly deps: unknown,
  ) {
    const readResult = readResultTool((workflowId, id) => this.findResult(workflowId, id));
    for (const { name, internals } of agents) {
      if (this.agents.has(name))
        throw new PawlError('invalid_definition', `Two agents are named "${name}". Rename one.`);
      this.agents.set(name, {
        ...internals,
        tools: [...internals.tools, readResult],
        model: usableModel(name, internals.model),
      });
    }
  }

  findAgent(name: string): HostedAgent | undefined {
    return this.agents.get(name);
  }

  /** The failure is retryable: during a rolling deploy, another worker may have the agent. */
  agent(name: string): HostedAgent {
    const agent = this.findAgent(name);
    if (agent) return agent;
    throw ApplicationFailure.retryable(
      `There is no agent named ${JSON.stringify(name)} on this task queue's worker, which has: ` +
        `${[...this.agents.keys()].join(', ')}. Correct the name, or add the agent to startWorker({ agents }).`,
      'unknown_agent',
    );
  }

  private async findResult(workflowId: string, id: string): Promise<string | undefined> {
    const bytes = await new RunStore(this.store, { namespace: activityInfo().namespace, workflowId }).find(
      NAMES.result(id),
    );
    return bytes && new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  }
}

/** The failure is retryable, for the same reason. */
export function toolOf(agent: HostedAgent, name: string): Tool {
  const tool = agent.tools.find((candidate) => candidate.name === name);
  if (tool) return tool;
  throw ApplicationFailure.retryable(`This worker's agent "${agent.name}" has no tool "${name}".`, 'unknown_tool');
}

function usableModel(agentName: string, declared: Model | undefined): Model {
  try {
    const model = declared ?? modelFromEnv();
    model?.check?.();
    if (model) return model;
    throw new PawlError(
      'invalid_definition',
      'It has no model. Give it one, or set LLM_PROVIDER and the provider’s key.',
    );
  } catch (cause) {
    const code = cause instanceof PawlError ? cause.code : 'invalid_definition';
    throw new PawlError(code, `Agent "${agentName}": ${messageOf(cause)}`, { cause });
  }
}
