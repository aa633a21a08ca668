/** Starts the fleet, and all that it talks to. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { startOAuth } from '../auth/provider.js';
import { newKey } from '../auth/support.js';
import type { LedgerEntry } from '../chaos/ledger.js';
import { startServer } from '../chaos/server.js';
import { gate } from '../support/harness.js';
import { startPostgres } from '../support/postgres.js';
import { startProvider } from '../support/providers/index.js';
import { Hosts } from './hosts.js';
import { respondTo } from './model.js';
import { type Plan, REMOVED, runOf } from './plan.js';
import { startService } from './service.js';

export type Stage = Awaited<ReturnType<typeof setUp>>;

/** A call takes a while, so that a worker has some running whenever it is told to stop. */
const CALL_MS = 250;
/** Long enough for a worker to have acted on SIGTERM. */
const DRAINING_MS = 1_500;

export async function setUp(cleanups: (() => unknown)[]) {
  const dir = await mkdtemp(join(tmpdir(), 'pawl-fleet-'));
  cleanups.push(() => rm(dir, { recursive: true, force: true }));
  const postgres = await startPostgres();
  cleanups.push(() => postgres.stop());
  // Its runs roll over every few steps, so their archives cross hosts too.
  const { address, stop } = await startServer(join(dir, 'temporal.db'));
  cleanups.push(stop);
  const temporal = new Client({ connection: Connection.lazy({ address }) });
  cleanups.push(() => temporal.connection.close());

  const plans = new Map<string, Plan>();
  const provider = await startProvider(respondTo(plans), { keepRequests: false });
  cleanups.push(() => provider.close());
  const oauth = await startOAuth({ cleanups }, { expiresIn: 10 });
  const service = await startService({ accountOf: (token) => oauth.tokens.get(token)?.account, hold });
  cleanups.push(() => service.close());

  function hold({ tool, label, pid }: LedgerEntry) {
    const kind = tool === REMOVED && plans.get(runOf(label)).kind;
    if (kind === 'overrunning') return gate();
    return kind === 'draining' ? hosts.withPid(pid).stopping.then(() => sleep(DRAINING_MS)) : sleep(CALL_MS);
  }

  const apiKey = newKey();
  const hosts = new Hosts(dir, {
    TEMPORAL_ADDRESS: address,
    PAWL_STORE: postgres.url,
    PAWL_API_KEYS: apiKey,
    PROVIDER_URL: provider.url,
    SERVICE_URL: service.url,
    // No request goes to the redirect's own host: the user takes its path to one of the servers.
    AUTH: JSON.stringify({
      providers: { chat: oauth.provider },
      redirectUrl: 'http://127.0.0.1/callback',
      encryptionKeys: [newKey()],
    }),
  });
  cleanups.push(() => hosts.kill());
  await hosts.start();
  return { hosts, apiKey, plans, provider, oauth, ledger: service.ledger, temporal, databaseUrl: postgres.url };
}
