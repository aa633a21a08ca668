import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

interface Readiness {
  /** Whether the process takes work: it has started, and is not draining. */
  isServing(): boolean;
  /** Resolves if Temporal answers. */
  askTemporal(): Promise<unknown>;
}

/** Answers a request and gives true, if it is for one of the checks. */
export type HealthChecks = (request: IncomingMessage, response: ServerResponse) => boolean;

/** Kubernetes gives a probe a second by default. */
const PATIENCE_MS = 900;
const REUSE_MS = 1_000;

/** `/healthz` and `/readyz`. They need no key, so they give no reason, and many requests share one question to Temporal. */
export function healthChecks({ isServing, askTemporal }: Readiness): HealthChecks {
  let asking: Promise<boolean> | undefined;

  async function isReady(): Promise<boolean> {
    if (!isServing()) return false;
    // A question that hangs is not asked again, so an outage piles nothing up. If it is answered late, that counts.
    asking ??= askTemporal()
      .then(
        () => true,
        () => false,
      )
      .finally(() => setTimeout(() => (asking = undefined), REUSE_MS).unref());
    return (await Promise.race([asking, sleep(PATIENCE_MS, false, { ref: false })])) && isServing();
  }

  return ({ method, url = '' }, response) => {
    const [path] = url.split('?');
    if ((method !== 'GET' && method !== 'HEAD') || (path !== '/healthz' && path !== '/readyz')) return false;
    void Promise.resolve(path === '/healthz' || isReady()).then((isOk) => {
      response.writeHead(isOk ? 200 : 503, { 'content-type': 'text/plain', 'cache-control': 'no-store' });
      response.end(isOk ? 'ok\n' : 'not ready\n');
    });
    return true;
  };
}
