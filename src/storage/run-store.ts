import { messageOf, PawlError } from '../core/errors.js';
import type { Store, StoreKey } from './store.js';

/**
 * What a run keeps outside Temporal, by its name within the run. Stored runs hold these, so changing one is a migration.
 */
export const NAMES = {
  /** A payload that was too large for history. */
  payload: (sha256: string): StoreKey => ['payloads', sha256],
  /** The whole of a result that was too large for the model. */
  result: (id: string): StoreKey => ['results', id],
  /** The model's window, as an execution began with it. */
  window: (hash: string): StoreKey => ['windows', hash],
  /** The events and messages of an execution that has rolled over. */
  archive: (firstRunId: string, segment: number): StoreKey => ['archives', firstRunId, String(segment)],
};

export type Owner = { namespace: string; workflowId: string };

export function runsKey(namespace: string): StoreKey {
  return ['runs', namespace];
}

export function runKey({ namespace, workflowId }: Owner): StoreKey {
  return [...runsKey(namespace), workflowId];
}

/** One run's part of the store. Every failure names the run, the thing and the way out. */
export class RunStore {
  constructor(
    private readonly store: Store | undefined,
    private readonly run: Owner,
  ) {}

  get exists(): boolean {
    return this.store !== undefined;
  }

  async write(name: StoreKey, bytes: Uint8Array): Promise<void> {
    await this.using('write', name, (store, key) => store.put(key, bytes));
  }

  find(name: StoreKey): Promise<Uint8Array | undefined> {
    return this.using('read', name, (store, key) => store.get(key));
  }

  async read(name: StoreKey): Promise<Uint8Array> {
    const bytes = await this.find(name);
    if (bytes) return bytes;
    throw new PawlError(
      'store_failed',
      `${this.describe(name)} is missing from the store at ${this.store?.location}. ` +
        'Use the same store for every worker and client, or restore it from a backup.',
    );
  }

  writeJson(name: StoreKey, value: unknown): Promise<void> {
    return this.write(name, Buffer.from(JSON.stringify(value)));
  }

  /** The caller knows the type from the name. */
  async readJson<T>(name: StoreKey): Promise<T> {
    return JSON.parse(new TextDecoder().decode(await this.read(name)));
  }

  private async using<T>(verb: string, name: StoreKey, use: (store: Store, key: StoreKey) => Promise<T>): Promise<T> {
    if (!this.store) {
      const advice = 'Pass the workers’ store as "store", or set PAWL_STORE';
      throw new PawlError(
        'store_required',
        `${this.describe(name)} is in a store, and this process has none. ${advice}.`,
      );
    }
    try {
      return await use(this.store, [...runKey(this.run), ...name]);
    } catch (cause) {
      const message = `Cannot ${verb} ${this.describe(name)} in the store at ${this.store.location}: ${messageOf(cause)}`;
      throw new PawlError('store_failed', message, { cause });
    }
  }

  private describe(name: StoreKey): string {
    return `"${name.join('/')}" of run "${this.run.workflowId}"`;
  }
}
