export type Warehouse = ReturnType<typeof openWarehouse>;

/** Stands in for the activities that your service already has. */
export function openWarehouse(orders: Map<string, string>) {
  const stock = ['blue kettle', 'steel toaster'];
  return {
    listStock: async (): Promise<string[]> => stock,
    /** The order's item, if it is out of stock. */
    async findShortage(orderId: string): Promise<string | undefined> {
      const item = orders.get(orderId) ?? 'unknown item';
      return stock.includes(item) ? undefined : item;
    },
    async changeItem(orderId: string, item: string): Promise<void> {
      orders.set(orderId, item);
    },
    ship: async (orderId: string): Promise<string> => `Shipped one ${orders.get(orderId)}.`,
  };
}
