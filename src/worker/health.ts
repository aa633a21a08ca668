import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { NativeConnection, Worker } from '@temporalio/worker';
import { messageOf, PawlError } from '../errors/errors.js';
import type { Rule } from '../options/rules.js';
import { healthChecks } from '../telemetry/health.js';

const HOST_AND_PORT = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i;
/** The SDK would go on trying for longer, with ever longer waits, and be slow to see that Temporal is back. */
const ASK_TIMEOUT_MS = 2_000;

export const aListeningAddress: Rule = {
  expected: 'a host and port, such as "0.0.0.0:8080"',
  accepts: (value) => typeof value === 'string' && Number(HOST_AND_PORT.exec(value)?.[3]) <= 65_535,
};

export interface HealthServer {
  url: string;
  /** Until this is called, the worker is alive but not ready. */
  watch(worker: Worker, connection: NativeConnection): void;
  close(): Promise<void>;
}

export async function serveHealth(address: string, namespace: string): Promise<HealthServer> {
  let watched: { worker: Worker; connection: NativeConnection } | undefined;
  const checks = healthChecks({
    isServing: () => watched?.worker.getState() === 'RUNNING',
    async askTemporal() {
      const { connection } = watched ?? {};
      await connection?.withDeadline(Date.now() + ASK_TIMEOUT_MS, () =>
        connection.workflowService.describeNamespace({ namespace }),
      );
    },
  });
  const server = createServer((request, response) => checks(request, response) || response.writeHead(404).end());
  const [, ipv6, host = ipv6, port] = HOST_AND_PORT.exec(address) ?? [];
  try {
    await once(server.listen(Number(port), host), 'listening');
  } catch (cause) {
    const message = `Cannot serve health checks on ${address} (${messageOf(cause)}). Choose another port or host.`;
    throw new PawlError('invalid_argument', message, { cause });
  }
  return {
    url: `http://${address.replace(/\d+$/, String((server.address() as AddressInfo).port))}`,
    watch(worker, connection) {
      watched = { worker, connection };
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
