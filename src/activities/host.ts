import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import type { Agent } from '../agents/agent.js';
import { PawlError } from '../core/errors.js';
import { NAMES, RunStore } from '../storage/run-store.js';
import type { Store } from '../storage/store.js';
import { readResultTool } from '../tools/stored-results.js';
import { taskQueuesOf } from '../tools/tool.js';
import { HostedAgent } from './hosted-agent.js';
import { WindowCache } from './window-cache.js';

/** What one worker has to offer its activities. */
export class Host {
  readonly windows = new WindowCache();
  /** Set once the worker has connected, as the server can name the store. */
  store?: Store;
  private readonly agents = new Map<string, HostedAgent>();

  constructor(
    agents: readonly Agent[],
    readonly deps: unknown,
  ) {
    const readResult = readResultTool((workflowId, id) => this.findResult(workflowId, id));
    for (const { name, internals } of agents) {
      if (this.agents.has(name))
        throw new PawlError('invalid_definition', `Two agents are named "${name}". Rename one.`);
      this.agents.set(name, new HostedAgent(internals, readResult));
    }
  }

  /** Throws if an agent could never run on this task queue. */
  async open(taskQueue: string): Promise<void> {
    const agents = [...this.agents.values()];
    for (const agent of agents) await agent.open();
    // The workers of a tool's own task queue need no key for a model that they never call.
    if (agents.some(({ tools }) => taskQueuesOf(tools).includes(taskQueue))) return;
    for (const agent of agents) agent.model();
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
