import { scriptedModel } from 'pawl/testing';
import type { Order } from './billing.js';

/** Takes the steps that a real model would, from the tools' real results. */
export const scriptedSupport = scriptedModel(({ messages }) => {
  const [listed, ...refunds] = messages.filter((message) => message.role === 'tool');
  if (!listed) return { calls: [{ name: 'list_orders' }] };
  if (refunds.length > 0) return `I am sorry about the parcel. ${refunds.map(({ content }) => content).join(' ')}`;
  const orders: Order[] = JSON.parse(listed.content);
  return {
    calls: orders
      .toSorted((a, b) => a.refundableCents - b.refundableCents)
      .map(({ id, refundableCents }) => ({ name: 'refund', input: { orderId: id, cents: refundableCents } })),
  };
});
