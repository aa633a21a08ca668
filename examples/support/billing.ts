export interface Order {
  id: string;
  item: string;
  /** What was paid, less any refunds. */
  refundableCents: number;
}

/** Stands in for your billing service. */
export class Billing {
  readonly refunds = new Map<string, { orderId: string; cents: number }>();
  private readonly orders = [
    { account: 'acct-9', id: 'A1', item: 'espresso machine', paidCents: 12900 },
    { account: 'acct-9', id: 'A2', item: 'milk jug', paidCents: 1500 },
    { account: 'acct-4', id: 'B1', item: 'grinder', paidCents: 8000 },
  ];

  ordersOf(account: string): Order[] {
    return this.orders
      .filter((order) => order.account === account)
      .map(({ id, item, paidCents }) => ({ id, item, refundableCents: paidCents - this.refundedOn(id) }));
  }

  /** Says whether the refund stands. As at a payment provider, a key that comes again does not pay again. */
  refund(account: string, refund: { orderId: string; cents: number }, idempotencyKey: string): boolean {
    const order = this.ordersOf(account).find(({ id }) => id === refund.orderId);
    if (order && refund.cents <= order.refundableCents) this.refunds.set(idempotencyKey, refund);
    return this.refunds.has(idempotencyKey);
  }

  private refundedOn(id: string): number {
    return [...this.refunds.values()].reduce((sum, { orderId, cents }) => sum + (orderId === id ? cents : 0), 0);
  }
}
