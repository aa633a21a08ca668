import { type Connector, type ConnectorOptions, connector, type Listing, NoEffectError, ToolError } from 'pawl';

interface Method {
  name: string;
  summary?: string;
  params: { name: string; schema: object; required?: boolean }[];
  tags?: { name: string }[];
}

/** Makes a tool of each method that a JSON-RPC server describes in OpenRPC. A method tagged `read` only reads. */
export function jsonRpcTools(name: string, url: string, options?: ConnectorOptions): Connector {
  let cached: { listing: Listing; untilMs: number } | undefined;

  async function request(method: string, params: object, signal: AbortSignal, key = 'list'): Promise<unknown> {
    const headers = { 'content-type': 'application/json', 'idempotency-key': key };
    const body = JSON.stringify({ jsonrpc: '2.0', id: key, method, params });
    const response = await fetch(url, { method: 'POST', headers, body, signal }).catch((error) => {
      // A refused connection sent nothing, so even a payment can be tried again.
      throw error.cause?.code === 'ECONNREFUSED' ? new NoEffectError(`${name} refused the connection.`) : error;
    });
    // A plain error leaves the outcome unknown, and a person is then asked before a payment is repeated.
    if (response.status >= 500) throw new Error(`${name} answered with status ${response.status}.`);
    const { result, error } = (await response.json()) as { result?: unknown; error?: Record<string, unknown> };
    if (error?.code === -32603) throw new Error(`${name} had an internal error.`);
    if (error || !response.ok) throw new ToolError(String(error?.message ?? response.statusText));
    return result;
  }

  async function discover(): Promise<Listing> {
    const { methods } = (await request('rpc.discover', {}, AbortSignal.timeout(10_000))) as { methods: Method[] };
    return {
      operations: methods.map(({ name, summary, params, tags }) => ({
        name,
        description: summary ?? name,
        effects: tags?.some((tag) => tag.name === 'read') ? 'none' : 'unknown',
        schema: {
          type: 'object',
          properties: Object.fromEntries(params.map((param) => [param.name, param.schema])),
          required: params.filter((param) => param.required).map((param) => param.name),
        },
        call: (input, ctx) => request(name, input, ctx.signal, ctx.idempotencyKey),
      })),
    };
  }

  /** Pawl asks before every step and call, so the answer is kept for a minute. */
  async function list(): Promise<Listing> {
    if (!cached || Date.now() > cached.untilMs) cached = { listing: await discover(), untilMs: Date.now() + 60_000 };
    return cached.listing;
  }

  return connector({ kind: 'json-rpc', name, list }, options);
}
