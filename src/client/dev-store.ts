/** A dev server names its store in the namespace's data, where processes on the same machine find it with no settings. */

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import type { Client } from '@temporalio/client';
import { isLoopbackAddress } from '../net/address-guard.js';
import { directoryStore } from '../storage/directory-store.js';
import type { Store } from '../storage/store.js';

/** A tunnel makes another machine's server look local, so the entry is named for the host. */
function entryName(): string {
  return `pawl.devStore.${hostname()}`;
}

/** Names the dev server's store. With no path, it withdraws the store that was named before. */
export async function advertiseDevStore(client: Client, path: string | undefined): Promise<void> {
  if (path) await mkdir(path, { recursive: true });
  const data = { [entryName()]: path ? resolve(path) : '' };
  await client.workflowService.updateNamespace({ namespace: client.options.namespace, updateInfo: { data } });
}

export function findDevStore(address: string, data: Record<string, string> | null | undefined): Store | undefined {
  const path = data?.[entryName()];
  return path && isLoopbackAddress(address) && existsSync(path) ? directoryStore(path) : undefined;
}
