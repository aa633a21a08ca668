import { messageOf, PawlError } from '../../errors/errors.js';
import { withinTime } from '../../system/within-time.js';
import type { Connector, ListingContext, ToolListing } from '../source.js';
import type { Tool } from '../tool.js';
import { isTokenError, SignInNeeded } from '../tool-error.js';
import { checkDriver, checkListing, type Driver, type ListContext, type Listing } from './driver.js';
import { type CheckedListing, toToolListing } from './listing.js';
import { type ConnectorOptions, checkConnectorOptions, joinLayers } from './options.js';

/** How long a listing is waited for. That leaves time for `npx` to fetch a server, within the minute that a turn has to begin. */
const PATIENCE_MS = 30_000;
/** Once a server has hung, turns wait only this long for it, until it answers again. */
const SHORT_PATIENCE_MS = 2_000;

/**
 * Makes tools of the operations that a driver lists. A bad driver or bad options throw here. Where several layers of
 * options are given, such as a source's defaults and then its user's, the later wins and pins add up.
 */
export function connector<Deps = unknown, Context = unknown>(
  driver: Driver<Deps, Context>,
  ...options: (ConnectorOptions<Deps, Context> | undefined)[]
): Connector<Deps, Context>;
export function connector(driver: Driver, ...given: (ConnectorOptions | undefined)[]): Connector {
  checkDriver(driver);
  const layers = given.filter((layer) => layer !== undefined);
  for (const layer of layers) checkConnectorOptions(`Connector "${driver.name}"`, layer);
  return connectorOf(driver, joinLayers(layers));
}

function connectorOf(driver: Driver, options: ConnectorOptions): Connector {
  const { kind, name, isPersonal = false } = driver;
  const memo = new WeakMap<Listing, { parts: unknown[]; checked: CheckedListing }>();
  let known: { description: string; tools: Tool[] } = { description: '', tools: [] };
  let patienceMs = PATIENCE_MS;
  let users = 0;

  async function fetchTools(ctx?: ListContext, signal?: AbortSignal): Promise<CheckedListing> {
    const timeoutMs = patienceMs;
    function timeoutError(): Error {
      patienceMs = SHORT_PATIENCE_MS;
      return new Error(`It did not list its tools within ${timeoutMs} ms.`);
    }
    const listing = await withinTime(async () => driver.list(ctx), { timeoutMs, timeoutError, signal });
    patienceMs = PATIENCE_MS;
    const checked = toTools(listing);
    // One user's tools are never shown as everyone's.
    if (!isPersonal) known = { description: listing.description ?? '', tools: checked.tools };
    return checked;
  }

  /** A listing that comes again gives the same tools, unless the driver has changed it in place. */
  function toTools(listing: Listing): CheckedListing {
    const partsOf = ({ operations, faults, missing }: Listing): unknown[] => [operations, faults, missing].flat();
    const earlier = memo.get(listing);
    const parts = earlier ? partsOf(listing) : [];
    if (earlier?.parts.length === parts.length && earlier.parts.every((part, at) => part === parts[at])) {
      return earlier.checked;
    }
    checkListing(`Connector "${name}"`, listing);
    const checked = toToolListing(connector, driver, listing, options);
    memo.set(listing, { parts: partsOf(listing), checked });
    return checked;
  }

  /** Some servers list their tools to anyone, and then nobody need sign in until one is called. */
  async function fetchPersonal(ctx: ListContext, { signal, withToken }: ListingContext): Promise<ToolListing> {
    if (!options.auth || !withToken) return fetchTools(ctx, signal);
    try {
      return await withToken(options.auth, (token) => fetchTools({ ...ctx, token }, signal));
    } catch (error) {
      if (!(error instanceof SignInNeeded)) throw error;
      const open = await fetchTools(ctx, signal).catch((refusal: unknown) =>
        isTokenError(refusal) ? undefined : Promise.reject(refusal),
      );
      if (open?.tools.length) return open;
      return { tools: [], faults: [{ connector: name, reason: error.message }], signIn: error.requirement };
    }
  }

  const connector: Connector = {
    kind,
    name,
    get description(): string {
      return known.description;
    },
    get connectors(): Connector[] {
      return [connector];
    },
    [Symbol.iterator]: () => known.tools.values(),
    async open() {
      users++;
      const checked = isPersonal ? undefined : await fetchTools().catch(unlessMistaken);
      // A misspelt name would otherwise let a tool run without its `approval` or its pin.
      const [mistake] = checked?.mistakes ?? [];
      if (mistake) throw new PawlError('invalid_definition', `Connector "${name}": ${mistake}`);
    },
    async close() {
      users = Math.max(0, users - 1);
      if (users === 0) await driver.close?.();
    },
    async operations({ deps, context, user, tenant, token } = {}) {
      const signal = new AbortController().signal;
      return [...(await fetchTools({ deps, context, user, tenant, token, workflowId: '', attempt: 1, signal })).tools];
    },
    internals: {
      isPersonal,
      auth: options.auth,
      async list(listingContext) {
        const { signal, getContext } = listingContext;
        if (isPersonal && !getContext) return { tools: [], faults: [] };
        try {
          return await (isPersonal && getContext
            ? fetchPersonal(await getContext(), listingContext)
            : fetchTools(undefined, signal));
        } catch (error) {
          return { tools: [], faults: [{ connector: name, reason: messageOf(error) }], outage: messageOf(error) };
        }
      },
    },
  };
  return connector;
}

/** A server that is down does not stop a worker. Each turn tries it again, and reports it. */
function unlessMistaken(error: unknown): undefined {
  if (error instanceof PawlError) throw error;
  return undefined;
}
