import { withinTime } from '../../../system/within-time.js';
import type { Endpoint } from '../config/endpoint.js';
import { exactFetch } from './exact-fetch.js';
import {
  SSEClientTransport,
  SseError,
  StdioClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from './sdk.js';
import { GroupTransport, type Hooks } from './stdio.js';

const GOODBYE_MS = 1_000;

/** The SDK keeps redirects, and the address that an SSE server names for messages, within the server's origin. */
export function openTransport(endpoint: Endpoint, hooks: Hooks): Transport {
  if (endpoint.type === 'stdio') {
    if (process.platform !== 'win32') return new GroupTransport(endpoint, hooks);
    // Windows has no process groups, and the SDK knows how to start its .cmd files.
    return new StdioClientTransport({ ...endpoint, stderr: 'ignore' });
  }
  const url = new URL(endpoint.url);
  const requestInit = { headers: endpoint.headers };
  if (endpoint.type === 'http') return new StreamableHTTPClientTransport(url, { requestInit, fetch: exactFetch });
  const transport = new SSEClientTransport(url, { requestInit, fetch: (to, init) => exactFetch(to, init, true) });
  // The stream is the session. Left alone, the SDK would open another and use it with no handshake.
  transport.onerror = (error) => {
    if (!(error instanceof SseError)) return;
    // If the stream never opened, the handshake fails first, and has more to say.
    setImmediate(() => hooks.onBroken(new Error(`The connection to the MCP server was lost. ${error.message}`)));
  };
  return transport;
}

export async function closeTransport(transport: Transport): Promise<void> {
  if (transport instanceof StreamableHTTPClientTransport) {
    // This frees the session's memory in the server, which is no reason to wait long or to fail.
    const limits = { timeoutMs: GOODBYE_MS, timeoutError: (): Error => new Error('The server did not answer.') };
    await withinTime(() => transport.terminateSession(), limits).catch(() => undefined);
  }
  await transport.close();
}
