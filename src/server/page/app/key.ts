/** The key lasts as long as the tab. Its name holds the path, as one origin can have several of these pages. */
const NAME = `pawl-key:${location.pathname}`;

let key = withStorage((storage) => storage.getItem(NAME)) ?? undefined;

export function currentKey(): string | undefined {
  return key;
}

export function setKey(next: string | undefined): void {
  key = next;
  withStorage((storage) => (next === undefined ? storage.removeItem(NAME) : storage.setItem(NAME, next)));
}

/** A browser can forbid storage. The key then lasts until the page is reloaded. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
