import { createHash } from 'node:crypto';
import { PawlError } from '../errors/errors.js';
import type { Keyring } from '../storage/keyring.js';
import type { Store, StoreKey } from '../storage/store.js';

/** Each lost swap means that another writer won, so only a broken store loses this many. */
const MAX_SWAPS = 1_000;

/** Whom a credential belongs to. The same name in another tenant is someone else. */
export interface Owner {
  user?: string;
  tenant?: string;
}

/** A part of a key that gives nothing away, and is short whatever it stands for. */
export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/** Encrypted JSON records under one prefix of a store. Stored records have their shapes, so changing one is a migration. */
export class Vault<Value> {
  constructor(
    private readonly store: Store,
    private readonly keyring: Keyring,
    private readonly root: string,
  ) {}

  async read(key: StoreKey): Promise<Value | undefined> {
    const sealed = await this.store.get(this.pathOf(key));
    return sealed && this.open(key, sealed);
  }

  async *keys(prefix: StoreKey): AsyncGenerator<StoreKey> {
    for await (const { key } of this.store.list(this.pathOf(prefix))) yield key.slice(1);
  }

  async *entries(prefix: StoreKey): AsyncGenerator<[StoreKey, Value]> {
    for await (const key of this.keys(prefix)) {
      const value = await this.read(key);
      if (value) yield [key, value];
    }
  }

  /**
   * Changes a record atomically, across processes, and says whether it did. `change` gives the next value, nothing to
   * delete the record, or its argument to leave it. It is called again whenever another process gets there first.
   */
  async update(key: StoreKey, change: (current: Value | undefined) => Value | undefined): Promise<boolean> {
    for (let swaps = 0; swaps < MAX_SWAPS; swaps++) {
      const sealed = await this.store.get(this.pathOf(key));
      const current = sealed && this.open(key, sealed);
      const next = change(current);
      if (next === current) return false;
      if (await this.store.swap(this.pathOf(key), sealed, next && this.seal(key, next))) return true;
    }
    throw this.neverSwaps();
  }

  /** Deletes a record, even one that cannot be decrypted. */
  async remove(key: StoreKey): Promise<void> {
    const path = this.pathOf(key);
    for (let swaps = 0; swaps < MAX_SWAPS; swaps++) {
      if (await this.store.swap(path, await this.store.get(path), undefined)) return;
    }
    throw this.neverSwaps();
  }

  /** Brings every record under the first key, and gives how many were not. */
  async reencrypt(): Promise<number> {
    let count = 0;
    for await (const key of this.keys([])) {
      const sealed = await this.store.get(this.pathOf(key));
      if (sealed && !this.keyring.isCurrent(sealed) && (await this.update(key, structuredClone))) count++;
    }
    return count;
  }

  private neverSwaps(): PawlError {
    const advice = 'Its "swap" must give true when the stored bytes equal the expected ones';
    return new PawlError(
      'store_failed',
      `The store ${this.store.location} refused ${MAX_SWAPS} swaps in a row. ${advice}.`,
    );
  }

  private pathOf(key: StoreKey): StoreKey {
    return [this.root, ...key];
  }

  private seal(key: StoreKey, value: Value): Buffer {
    return this.keyring.seal(Buffer.from(JSON.stringify(value)), JSON.stringify(this.pathOf(key)));
  }

  private open(key: StoreKey, sealed: Uint8Array): Value {
    return JSON.parse(this.keyring.open(sealed, JSON.stringify(this.pathOf(key))).toString());
  }
}
