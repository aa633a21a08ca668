import type { Origin } from '../../core/calls.js';
import type { RosterEntry } from '../../core/messages.js';
import { CALL_TOOL, SEARCH_TOOLS } from '../../core/messages.js';
import { numbered } from '../../text/numbered.js';
import { nameApart } from '../connectors/names.js';
import type { AuthRequirement } from '../options.js';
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

export type WholeListing = ToolListing & { signIns: { connector: string; requirement: AuthRequirement }[] };
export type Finding = { tool?: Tool } & Pick<ToolListing, 'outage' | 'signIn'>;

/** All the tools of an agent: those with a fixed name, and those that its connectors list when they are asked. */
export class Catalogue {
  constructor(private readonly list: ToolList) {}

  get fixed(): Tool[] {
    return fixedToolsIn(this.list);
  }

  /** The connectors by name. Where several have the same name, the later ones are numbered. */
  get connectors(): Map<string, Connector> {
    const named = new Map<string, Connector>();
    for (const connector of connectorsIn(this.list)) named.set(numbered(connector.name, named), connector);
    return named;
  }

  /** Every tool that can be had now, each with a name of its own. */
  async all(listingContext: ListingContext): Promise<WholeListing> {
    const { fixed } = this;
    const listings = await Promise.all([...this.connectors.keys()].map((name) => this.listingOf(name, listingContext)));
    const listed = listings.flatMap(({ connector, tools }) =>
      tools.map((tool) => ({ connector, name: tool.name, tool })),
    );
    const names = nameApart(listed, this.takenNames);
    return {
      tools: [...fixed, ...listed.map(({ connector, tool }, at) => this.place(tool, connector, names[at]))],
      faults: listings.flatMap(({ faults }) => faults),
      signIns: listings.flatMap(({ connector, signIn }) => (signIn ? { connector, requirement: signIn } : [])),
    };
  }

  /** Lists the turn's tools that are available now, under the turn's names for them. */
  async on(roster: readonly RosterEntry[], listingContext: ListingContext): Promise<ToolListing> {
    const listings = await Promise.all(
      roster.map(async (entry) => {
        const { connector } = entry;
        const listing =
          connector === undefined ? { tools: this.fixed, faults: [] } : await this.listingOf(connector, listingContext);
        const tools = listing.tools.flatMap((tool) => {
          const name = nameOn(entry, tool.name);
          return name === undefined ? [] : this.place(tool, connector, name);
        });
        return { tools, faults: listing.faults };
      }),
    );
    return { tools: listings.flatMap(({ tools }) => tools), faults: listings.flatMap(({ faults }) => faults) };
  }

  /** One tool or, if its connector will not say, the reason. With neither, there is no such tool. */
  async find(name: string, origin: Origin | undefined, listingContext: ListingContext): Promise<Finding> {
    if (!origin) return { tool: this.fixed.find((tool) => tool.name === name) };
    const { tools, outage, signIn } = await this.listingOf(origin.connector, listingContext);
    const tool = tools.find((each) => each.name === origin.name);
    return { tool: tool && this.place(tool, origin.connector, name), outage, signIn };
  }

  /** A tool under its name in a turn, with the record of where to find it again. */
  private place(tool: Tool, connector: string | undefined, name = tool.name): Tool {
    if (connector === undefined) return tool;
    const placed = derive(tool, { name, origin: { connector, name: tool.name } });
    // A guard's rule for the name of a tool made in code is meant for that tool, whatever the servers list.
    if (name !== tool.name && !this.takenNames.includes(tool.name)) placed.internals.contestedName = tool.name;
    return placed;
  }

  /** The names that a connector's tool can never have. */
  private get takenNames(): string[] {
    return [...RESERVED_NAMES, ...this.fixed.map(({ name }) => name)];
  }

  private async listingOf(
    connector: string,
    listingContext: ListingContext,
  ): Promise<ToolListing & { connector: string }> {
    const listing = (await this.connectors.get(connector)?.internals.list(listingContext)) ?? { tools: [], faults: [] };
    return { ...listing, connector, faults: listing.faults.map((fault) => ({ ...fault, connector })) };
  }
}
