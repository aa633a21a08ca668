/** What `pawl` exports of stores: the contract, and the two that Pawl has written against it. */
export { directoryStore } from './directory-store.js';
export { postgresStore } from './postgres-store.js';
export type { Store, StoreEntry, StoreKey } from './store.js';
