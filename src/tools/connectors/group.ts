import { type Connector, closeSources, openSources, type ToolSource } from '../source.js';
import { derive, type Tool } from '../tool.js';
import { nameApart } from './names.js';

/** Several connectors as one source. */
export function groupOf(connectors: readonly Connector[]): Required<ToolSource> {
  return {
    connectors,
    [Symbol.iterator]: () => knownTools(connectors, []).values(),
    open: () => openSources(connectors),
    close: () => closeSources(connectors),
  };
}

/** The tools that some connectors last listed, each with a name that is neither another's nor in `taken`. */
export function knownTools(connectors: readonly Connector[], taken: Iterable<string>): Tool[] {
  const all = connectors.flatMap((each) => [...each].map((tool) => ({ connector: each.name, name: tool.name, tool })));
  const names = nameApart(all, taken);
  return all.map(({ name, tool }, at) => (names[at] === name ? tool : derive(tool, { name: names[at] })));
}
