import { NoEffectError } from '../../tools/public.js';

interface Slot<Item> {
  item: Item;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

/** Shares items by key. To make room, or after `idleMs`, it closes one that nobody is using. */
export class Pool<Item extends { close(): Promise<void> }> {
  /** The item that has been idle for longest comes first. */
  readonly #slots = new Map<string, Slot<Item>>();
  readonly #closing = new Set<Promise<void>>();

  constructor(private readonly limits: { maxSize: number; idleMs?: number }) {}

  async use<T>(key: string, make: () => Item, work: (item: Item) => Promise<T>): Promise<T> {
    const slot = this.#slots.get(key) ?? this.#add(key, make);
    clearTimeout(slot.idleTimer);
    slot.users++;
    try {
      return await work(slot.item);
    } finally {
      if (--slot.users === 0 && this.#slots.get(key) === slot) this.#markIdle(key, slot);
    }
  }

  /** Closes every item, in use or not. The pool can be used again. */
  async close(): Promise<void> {
    for (const [key, slot] of this.#slots) this.#drop(key, slot);
    await Promise.all(this.#closing);
  }

  #add(key: string, make: () => Item): Slot<Item> {
    const { maxSize } = this.limits;
    if (this.#slots.size >= maxSize) {
      const idle = [...this.#slots].find(([, { users }]) => users === 0);
      if (!idle) throw new NoEffectError(`All ${maxSize} connections to the MCP server are busy.`);
      this.#drop(...idle);
    }
    const slot = { item: make(), users: 0 };
    this.#slots.set(key, slot);
    return slot;
  }

  #markIdle(key: string, slot: Slot<Item>): void {
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    const { idleMs } = this.limits;
    if (idleMs !== undefined) slot.idleTimer = setTimeout(() => this.#drop(key, slot), idleMs).unref();
  }

  #drop(key: string, { item, idleTimer }: Slot<Item>): void {
    clearTimeout(idleTimer);
    this.#slots.delete(key);
    const closing = item.close().finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}
