import { PawlError } from '../errors/errors.js';
import { knownTools } from '../tools/connectors/group.js';
import { connectorsIn, fixedToolsIn, isSource, isTool, type ToolSource } from '../tools/source.js';
import type { Tool } from '../tools/tool.js';
import { toItems } from './definitions.js';

interface Entry {
  item: Tool | ToolSource;
  /** Whether its tools take the place of earlier ones with their names. */
  replaces: boolean;
}

/** Tools by name. Sources are kept as they are, and read again each time. */
export class Registry {
  private entries: Entry[] = [];

  /** Adds all of the items or, if it throws, none. */
  add(items: (Tool | ToolSource)[], { replaces }: { replaces: boolean }): void {
    const entries = [...this.entries];
    for (const item of items) {
      const holder = replaces && !isSource(item) ? holderOf(item.name, entries) : undefined;
      // A tool that is updated again and again must not leave an entry behind each time.
      if (holder && !isSource(holder.item)) entries[entries.indexOf(holder)] = { ...holder, item };
      else entries.push({ item, replaces });
    }
    index(entries);
    this.entries = entries;
  }

  current(): Tool[] {
    return [...index(this.entries).values()];
  }

  get items(): (Tool | ToolSource)[] {
    return this.entries.map(({ item }) => item);
  }
}

/** The tools in a list that is only described to a model. */
export function listTools(tools: unknown): Tool[] {
  return [...index(toItems(tools, { mustRun: false }).map((item) => ({ item, replaces: false }))).values()];
}

function holderOf(name: string, entries: Entry[]): Entry | undefined {
  return entries.findLast(({ item }) => fixedToolsIn([item]).some((tool) => tool.name === name));
}

/** A replacement keeps the place of what it replaces, as a provider's cache depends on the order of the tools. */
function index(entries: Entry[]): Map<string, Tool> {
  const byName = new Map<string, Tool>();
  for (const { item, replaces } of entries) {
    for (const tool of fixedToolsIn([item])) {
      if (!isTool(tool)) throw new PawlError('invalid_definition', 'A source may hold only tools made by tool().');
      if (byName.has(tool.name) && !replaces) {
        const advice = 'Rename one, or replace the first with addLocalTools(tools, { update: true })';
        throw new PawlError('invalid_definition', `Two tools are named "${tool.name}". ${advice}.`);
      }
      byName.set(tool.name, tool);
    }
  }
  const connectors = connectorsIn(entries.map(({ item }) => item));
  for (const tool of knownTools(connectors, byName.keys())) byName.set(tool.name, tool);
  return byName;
}
