/** The world outside Temporal: a service that the tools call, which keeps a ledger of what they really did. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import type { LedgerEntry } from '../chaos/ledger.js';
import { resultOf } from './plan.js';

export interface ServiceOptions {
  /** Whose token this is, if it is good. */
  accountOf(token: string): string | undefined;
  /** The call ends when this resolves. */
  hold(entry: LedgerEntry): unknown;
}

export async function startService({ accountOf, hold }: ServiceOptions) {
  const ledger: LedgerEntry[] = [];
  const server = createServer(async (request, response) => {
    const { token, ...call } = await json(request);
    const account = accountOf(token);
    if (call.tool === 'post' && !account) return response.writeHead(401).end();
    const began = { ...call, type: 'began', atMs: Date.now() };
    ledger.push(began);
    await hold(began);
    ledger.push({ ...call, type: 'ended', atMs: Date.now() });
    // A worker that reused a connection just as this server closed it would take a call's outcome for unknown.
    return response.writeHead(200, { connection: 'close' }).end(resultOf(call.tool, call.label, account));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    ledger,
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
