import { define, modelFromEnv, ToolError } from 'pawl';
import { z } from 'zod';
import { standIn } from './stand-in.js';

export interface Order {
  item: string;
  cents: number;
  /** The cents of each refund, by its idempotency key. */
  refunds: Record<string, number>;
}

const { agent, tool } = define<{ deps: { orders: Map<string, Order> } }>();

function findOrder(orders: Map<string, Order>, id: string): Order {
  const order = orders.get(id);
  // A ToolError goes straight to the model. Any other error is retried first.
  if (!order) throw new ToolError(`There is no order ${id}.`);
  return order;
}

const lookUpOrder = tool({
  name: 'look_up_order',
  description: 'Look up an order by its id.',
  input: z.object({ orderId: z.string() }),
  execute: ({ orderId }, { deps }) => findOrder(deps.orders, orderId),
});

const refund = tool({
  name: 'refund',
  description: 'Refund all or part of an order.',
  input: z.object({ orderId: z.string(), cents: z.number().int().positive() }),
  // The run waits for a person, for as long as that takes. This can also be a function of the input.
  approval: true,
  execute: ({ orderId, cents }, { deps, idempotencyKey }) => {
    // A call that is interrupted runs again with the same key, so it is recorded only once.
    findOrder(deps.orders, orderId).refunds[idempotencyKey] = cents;
    return `Refunded ${cents} cents on order ${orderId}.`;
  },
});

export const support = agent({
  name: 'support',
  instructions: 'You handle refunds for a shop. Look an order up before you refund it, and answer briefly.',
  model: modelFromEnv() ?? standIn,
  tools: [lookUpOrder, refund],
});
