import { isObject } from '../../json/values.js';
import { mistake } from '../../options/rules.js';
import { type Connector, closeSources, openSources, type ToolSource } from '../source.js';
import { derive, type Tool } from '../tool.js';
import { nameApart } from './names.js';

/** Several connectors as one source, for a factory that reads a list of servers. */
export function connectorGroup<Deps = unknown, Context = unknown>(
  connectors: readonly Connector<Deps, Context>[],
): Required<ToolSource<Deps, Context>>;
export function connectorGroup(given: readonly Connector[]): Required<ToolSource> {
  if (!Array.isArray(given) || !given.every((each) => isObject(each?.internals) && 'list' in each.internals)) {
    throw mistake('connectorGroup()', 'expected a list of connectors made by connector()');
  }
  const connectors: Connector[] = [...given];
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
