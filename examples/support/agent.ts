import { define, ToolError } from 'pawl';
import { z } from 'zod';
import { modelOr } from '../shared/model.js';
import type { Billing } from './billing.js';
import { scriptedSupport } from './script.js';

const MAX_UNAPPROVED_CENTS = 5000;

// The account comes from the run's context, so the model cannot ask for another customer's orders.
const Context = z.object({ account: z.string() });
const { agent, tool } = define<{ deps: { billing: Billing }; context: z.infer<typeof Context> }>();

const listOrders = tool({
  name: 'list_orders',
  description: 'List the customer’s orders, with how much of each can be refunded.',
  input: z.object({}),
  execute: (_, { deps, context }) => deps.billing.ordersOf(context.account),
});

const refund = tool({
  name: 'refund',
  description: 'Refund all or part of an order.',
  input: z.object({ orderId: z.string(), cents: z.number().int().positive() }),
  // The limit is on the run's total, so that many small refunds cannot stand in for a large one.
  state: { refundedCents: 0 },
  approval: ({ cents }, { state }) => state.refundedCents + cents > MAX_UNAPPROVED_CENTS,
  execute(input, { deps, context, state, idempotencyKey }) {
    // A call that is interrupted runs again with the same key.
    if (!deps.billing.refund(context.account, input, idempotencyKey))
      throw new ToolError(`The customer has no order ${input.orderId} with ${input.cents} cents left to refund.`);
    state.refundedCents += input.cents;
    return `Refunded ${input.cents} cents on ${input.orderId}.`;
  },
});

export const support = agent({
  name: 'support',
  instructions: 'You handle refunds. Look up the orders, refund what arrived broken, and say what you did.',
  model: modelOr(scriptedSupport),
  context: Context,
  tools: [listOrders, refund],
  limits: { steps: 10 },
});
