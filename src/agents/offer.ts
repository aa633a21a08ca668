import { MAX_TOOLS } from '../core/bounds.js';
import type { ToolFault } from '../core/events.js';
import type { Preamble, ToolSpec } from '../core/messages.js';
import { jsonBytes } from '../json/values.js';
import { toRoster } from '../tools/catalogue/roster.js';
import { searchSpecs } from '../tools/catalogue/search-tools.js';
import type { Connector } from '../tools/source.js';
import { findSchemaFault, type Tool } from '../tools/tool.js';

/** Past either of these limits, tools are found by search. Models choose badly among more, and every request would pay for them. */
const SEARCH_ABOVE = { tools: 100, bytes: 200_000 };

interface OfferOptions {
  /** Tools that are offered whole in any case. */
  beside?: readonly Tool[];
  toolSearch?: boolean;
  connectors?: ReadonlyMap<string, Connector>;
}

/** How a turn's tools are put to the model: each with its schema, or behind a search. */
export function offer(
  tools: readonly Tool[],
  { beside = [], toolSearch, connectors = new Map() }: OfferOptions,
): Omit<Preamble, 'instructions'> & { faults: ToolFault[] } {
  const others = beside.map(toSpec);
  const searched = (): ReturnType<typeof offer> => ({
    tools: [...searchSpecs(tools, connectors), ...others],
    roster: toRoster(tools),
    faults: [],
  });
  // The count is looked at first, so that the schemas of a large catalogue are never built.
  const isMany = tools.length > Math.min(SEARCH_ABOVE.tools, MAX_TOOLS - others.length);
  if (tools.length > 0 && (toolSearch ?? isMany)) return searched();

  const faults: ToolFault[] = [];
  const usable = tools.filter((tool) => {
    const reason = findSchemaFault(tool);
    if (reason !== undefined) faults.push({ connector: connectorOf(tool), tool: tool.name, reason });
    return reason === undefined;
  });
  const specs = usable.map(toSpec);
  if (toolSearch === undefined && jsonBytes(specs) > SEARCH_ABOVE.bytes) return { ...searched(), faults };
  const hasOrigins = usable.some(({ internals }) => internals.policy.origin);
  return { tools: [...specs, ...others], roster: hasOrigins ? toRoster(usable) : undefined, faults };
}

export function toSpec({ name, description, schema, internals }: Tool): ToolSpec {
  return { name, description, schema, isBrought: internals.policy.isBrought };
}

function connectorOf({ internals }: Tool): string {
  return internals.policy.origin?.connector ?? internals.connector?.name ?? '';
}
