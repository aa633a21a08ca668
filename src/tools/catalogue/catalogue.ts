import type { Origin } from '../../core/calls.js';
import type { RosterEntry } from '../../core/messages.js';
import { CALL_TOOL, SEARCH_TOOLS } from '../../core/messages.js';
import type { AuthRequirement } from '../auth-requirement.js';
import { nameApart, numbered } from '../connectors/names.js';
import {
  type Connector,
  connectorsIn,
  fixedToolsIn,
  type ListingContext,
  type ToolList,
  type ToolListing,
} from '../source.js';
import { READ_RESULT } from '../stored-results.js';
import { derive, type Tool } from '../tool.js';
import { nameOn } from './roster.js';

export const RESERVED_NAMES = [READ_RESULT, SEARCH_TOOLS, CALL_TOOL];

export type WholeStock = ToolListing & { signIns: { connector: string; need: AuthRequirement }[] };
export type Finding = { tool?: Tool } & Pick<ToolListing, 'outage' | 'signIn'>;

/** All the tools of an agent: those with a fixed name, and those that its connectors list when they are asked. */
export class Catalogue {
  constructor(private readonly list: ToolList) {}

  get fixed(): Tool[] {
    return fixedToolsIn(this.list);
  }

  /** By name. Where several have the same, the later ones are numbered. */
  get connectors(): Map<string, Connector> {
    const named = new Map<string, Connector>();
    for (const connector of connectorsIn(this.list)) named.set(numbered(connector.name, named), connector);
    return named;
  }

  /** Every tool that can be had now, each with a name of its own. */
  async all(listingContext: ListingContext): Promise<WholeStock> {
    const { fixed } = this;
    const stocks = await Promise.all([...this.connectors.keys()].map((name) => this.stockOf(name, listingContext)));
    const listed = stocks.flatMap(({ connector, tools }) =>
      tools.map((tool) => ({ connector, name: tool.name, tool })),
    );
    const names = nameApart(listed, [...RESERVED_NAMES, ...fixed.map(({ name }) => name)]);
    return {
      tools: [...fixed, ...listed.map(({ connector, tool }, at) => place(tool, connector, names[at]))],
      faults: stocks.flatMap(({ faults }) => faults),
      signIns: stocks.flatMap(({ connector, signIn }) => (signIn ? { connector, need: signIn } : [])),
    };
  }

  /** Those of a turn's tools that can be had now, by the turn's names for them. */
  async on(roster: readonly RosterEntry[], listingContext: ListingContext): Promise<ToolListing> {
    const stocks = await Promise.all(
      roster.map(async (shelf) => {
        const { connector } = shelf;
        const stock =
          connector === undefined ? { tools: this.fixed, faults: [] } : await this.stockOf(connector, listingContext);
        const tools = stock.tools.flatMap((tool) => {
          const name = nameOn(shelf, tool.name);
          return name === undefined ? [] : place(tool, connector, name);
        });
        return { tools, faults: stock.faults };
      }),
    );
    return { tools: stocks.flatMap(({ tools }) => tools), faults: stocks.flatMap(({ faults }) => faults) };
  }

  /** One tool or, if its connector will not say, the reason. With neither, there is no such tool. */
  async find(name: string, origin: Origin | undefined, listingContext: ListingContext): Promise<Finding> {
    if (!origin) return { tool: this.fixed.find((tool) => tool.name === name) };
    const { tools, outage, signIn } = await this.stockOf(origin.connector, listingContext);
    const tool = tools.find((each) => each.name === origin.name);
    return { tool: tool && place(tool, origin.connector, name), outage, signIn };
  }

  private async stockOf(
    connector: string,
    listingContext: ListingContext,
  ): Promise<ToolListing & { connector: string }> {
    const stock = (await this.connectors.get(connector)?.internals.list(listingContext)) ?? { tools: [], faults: [] };
    return { ...stock, connector, faults: stock.faults.map((fault) => ({ ...fault, connector })) };
  }
}

function place(tool: Tool, connector: string | undefined, name: string | undefined): Tool {
  return connector === undefined ? tool : derive(tool, { name, origin: { connector, name: tool.name } });
}
