import { mark, writeJson } from '../../json/number-marks.js';
import type { JsonObject } from '../../json/values.js';
import {
  type Driver,
  type ListContext,
  type Listing,
  NoEffectError,
  type RunContext,
  ToolError,
} from '../../tools/public.js';
import { type HeadersOption, resolveHeaders } from '../headers.js';
import { POOL_LIMITS } from './bounds.js';
import { type Endpoint, toEndpoint, withHeaders } from './config/endpoint.js';
import type { Entry, Strings } from './config/entry.js';
import { type CalledTool, type ListingRules, toListing } from './listing.js';
import { ListingCache } from './listing-cache.js';
import { toParamHeaders } from './param-headers.js';
import { Pool } from './pool.js';
import { ReconnectingClient } from './reconnecting-client.js';
import { readResult } from './result.js';

interface DriverOptions {
  /** Layers of headers, of which the later wins. */
  headers: (HeadersOption<RunContext> | undefined)[];
  trusted: boolean;
  /** Whether any of the server's tools gets a token. */
  hasAuth: boolean;
}

/** A server as one set of headers sees it. */
interface View {
  client: ReconnectingClient;
  cache: ListingCache;
  close(): Promise<void>;
}

export function mcpDriver(entry: Entry, { headers: layers, trusted, hasAuth }: DriverOptions): Driver {
  const isPersonal = hasAuth || layers.some((layer) => typeof layer === 'function');
  const pool = new Pool<View>(isPersonal ? POOL_LIMITS : { maxSize: 1 });
  const rules: ListingRules = { trusted, allows: entry.allows, listed: entry.listed, call };
  let endpoint: Endpoint | undefined;
  let closings = 0;

  function openView(reached: Endpoint): View {
    const client: ReconnectingClient = new ReconnectingClient(reached, () => cache.expire());
    const cache = new ListingCache(client, (raw) => toListing(raw, rules, client.redact));
    return { client, cache, close: () => client.close() };
  }

  async function withView<T>(ctx: ListContext | undefined, work: (view: View) => Promise<T>): Promise<T> {
    endpoint ??= toEndpoint(entry);
    const [shared, closingsBefore] = [endpoint, closings];
    const headers: Strings = {};
    // Only a function reads the context, and a driver that has one is always given it.
    for (const layer of layers) Object.assign(headers, await resolveHeaders(layer, ctx as RunContext));
    if (ctx?.token !== undefined) headers.authorization = `Bearer ${ctx.token}`;
    // Nothing would close a connection that was asked for before `close` and made after it.
    if (closings !== closingsBefore) throw new NoEffectError('The connector was closed.');
    const key = isPersonal ? JSON.stringify(Object.entries(headers).sort()) : '';
    return pool.use(key, () => openView(withHeaders(shared, headers)), work);
  }

  /** The connection is found by the call's own context, so a tool that one user listed never carries their key. */
  async function call({ name, inputSchema }: CalledTool, input: JsonObject, ctx: ListContext): Promise<unknown> {
    // On Windows the SDK's own transport writes to a process, and it would send a marked number as a string.
    if (process.platform === 'win32' && entry.target.type === 'stdio' && writeJson(input) !== JSON.stringify(input)) {
      throw new ToolError('Nothing was sent, as a server that Pawl starts on Windows cannot be sent a long number.');
    }
    const request = { params: { name, arguments: input }, headers: toParamHeaders(inputSchema, input) };
    return withView(ctx, async ({ client }) =>
      readResult(await client.request({ method: 'tools/call', ...request }, ctx.signal), client.redact),
    );
  }

  return {
    kind: 'mcp',
    name: entry.name,
    isPersonal,
    longNumber: mark,
    list: (ctx): Promise<Listing> => withView(ctx, ({ cache }) => cache.get()),
    close(): Promise<void> {
      closings++;
      endpoint = undefined;
      return pool.close();
    },
  };
}
