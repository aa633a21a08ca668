import { ApplicationFailure } from '@temporalio/activity';
import type { Agent } from '../agents/agent.js';
import { findPreambleFault, findRequiresFault } from '../agents/catalogue.js';
import { messageOf, PawlError } from '../core/errors.js';
import type { CallInput } from '../core/protocol.js';
import { modelFromEnv } from '../models/from-env.js';
import type { Model } from '../models/model.js';
import { broughtTool, handedOver } from '../tools/client-tools.js';
import { openSources, toolsIn } from '../tools/source.js';
import type { Tool } from '../tools/tool.js';

/** All that it takes to find a call's tool. */
export type ToolQuery = Pick<CallInput, 'isBrought'> & {
  call: { name: string };
  run: Pick<CallInput['run'], 'execute'>;
};

/** Stands in for every tool that a run brings, so that its empty schema is compiled once. */
let anyBroughtTool: Tool | undefined;

/** An agent on one worker. What it lacks is a retryable failure: during a rolling deploy, another worker may have it. */
export class HostedAgent {
  private models?: readonly [Model, ...Model[]];

  constructor(
    readonly definition: Agent['internals'],
    readonly readResult: Tool,
  ) {}

  get name(): string {
    return this.definition.name;
  }

  /** The agent's own tools, as its sources have them now. */
  get tools(): Tool[] {
    return toolsIn(this.definition.tools);
  }

  /** Throws if the agent could never run, so that the fault shows at start-up and not in the first run. */
  async open(): Promise<void> {
    await openSources(this.definition.tools);
    const { tools } = this;
    const fault = findPreambleFault(this.definition.instructions ?? '', tools) ?? findRequiresFault(tools);
    if (fault !== undefined) throw new PawlError('invalid_definition', `Agent "${this.name}": ${fault}.`);
  }

  /** The model that a run has picked, or else the first. */
  model(picked?: string): Model {
    this.models ??= usableModels(this.definition);
    const model = picked === undefined ? this.models[0] : this.models.find(({ name }) => name === picked);
    if (model) return model;
    throw ApplicationFailure.retryable(
      `Agent "${this.name}" has no model named ${JSON.stringify(picked)}. Pick one of: ` +
        `${this.models.map(({ name }) => name).join(', ')}.`,
      'unknown_model',
    );
  }

  /** A call's tool, as its run uses it. */
  findTool({ call: { name }, run, isBrought }: ToolQuery): Tool | undefined {
    // Its arguments were validated with the reply, where the schema was at hand.
    if (isBrought) {
      anyBroughtTool ??= broughtTool({ name, description: '', schema: {} });
      return { ...anyBroughtTool, name };
    }
    const tool = name === this.readResult.name ? this.readResult : this.tools.find((each) => each.name === name);
    return tool && run.execute === 'client' ? handedOver(tool) : tool;
  }

  tool(query: ToolQuery): Tool {
    const tool = this.findTool(query);
    if (tool) return tool;
    const message = `This worker's agent "${this.name}" has no tool "${query.call.name}".`;
    throw ApplicationFailure.retryable(message, 'unknown_tool');
  }
}

function usableModels({ name, model: declared }: Agent['internals']): [Model, ...Model[]] {
  try {
    const [first, ...others] = [declared ?? modelFromEnv() ?? []].flat();
    if (!first) {
      throw new PawlError(
        'invalid_definition',
        'It has no model. Give it one, or set LLM_PROVIDER and the provider’s key.',
      );
    }
    for (const model of [first, ...others]) model.check?.();
    return [first, ...others];
  } catch (cause) {
    const code = cause instanceof PawlError ? cause.code : 'invalid_definition';
    throw new PawlError(code, `Agent "${name}": ${messageOf(cause)}`, { cause });
  }
}
