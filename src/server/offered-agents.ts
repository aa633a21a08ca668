import { preview } from '../text/fit.js';
import { HttpError, invalid } from './errors.js';
import type { OfferedAgent } from './options.js';

/** The agents and models that requests may name. */
export class OfferedAgents {
  readonly agents: readonly string[];
  /** The names of the default agent's models. */
  private readonly models: readonly string[];

  constructor(offered: readonly OfferedAgent[] = []) {
    const [first] = offered;
    this.agents = offered.map((agent) => (typeof agent === 'string' ? agent : agent.name));
    this.models = (typeof first === 'object' && first.models) || [];
  }

  /** Every name that `choose` takes. The list is empty if the server was not told its agents. */
  get names(): string[] {
    return [...new Set([...this.agents, ...this.models])];
  }

  /** The agent of this name, or the default. */
  agent(name: string | undefined = this.agents[0]): string {
    if (name === undefined) throw invalid('The server has no default agent. Name one.');
    if (this.agents.length === 0 || this.agents.includes(name)) return name;
    throw notOffered('unknown_agent', name, this.agents);
  }

  /** What a chat completion's `model` stands for. An agent's name wins over a model's. */
  choose(name: string | undefined): { agent: string; model?: string } {
    if (name === undefined || this.agents.length === 0 || this.agents.includes(name))
      return { agent: this.agent(name) };
    if (this.models.includes(name)) return { agent: this.agent(), model: name };
    throw notOffered('model_not_found', name, this.names);
  }
}

function notOffered(code: string, name: string, choices: readonly string[]): HttpError {
  return new HttpError(404, code, `"${preview(name, 128)}" is not on offer here. Use one of: ${choices.join(', ')}.`);
}
