/**
 * What runs can be found by.
 * Recorded histories hold these names and shapes, so changing one is a migration.
 */

/** A search attribute and its value. */
export type Label = { key: { name: string; type: string }; value: unknown };

/** Used only where the namespace has them all. */
export const SEARCH_ATTRIBUTES = {
  agent: { name: 'PawlAgent', type: 'KEYWORD' },
  /** The tenant's name, escaped as it is in the workflow id. */
  tenant: { name: 'PawlTenant', type: 'KEYWORD' },
  /** A hash of the user's name, which is safe in a query whatever the name. */
  user: { name: 'PawlUser', type: 'KEYWORD' },
  /** A sub-agent lacks it, as its root holds its pauses. */
  waiting: { name: 'PawlWaiting', type: 'BOOL' },
} as const;
