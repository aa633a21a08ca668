/** The options of `startWorker`. Every `pawl` command that is run in this folder reads them. */
import type { WorkerOptions } from 'pawl/worker';
import { type Order, support } from './agents/support.js';

// Put your database or API clients in `deps`. Tools get them as `ctx.deps`, and the model never sees them.
const orders = new Map<string, Order>([
  ['A1', { item: 'Headphones', cents: 12_900, refunds: {} }],
  ['B2', { item: 'Cable', cents: 900, refunds: {} }],
]);

export default { agents: [support], deps: { orders } } satisfies WorkerOptions<typeof support>;
