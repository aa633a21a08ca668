import { proxyActivities } from '@temporalio/workflow';
import { runAgent } from 'pawl/workflow';
import type { Warehouse } from './warehouse.js';

// This worker hosts the agent too, so its bundle needs Pawl's workflow.
export { pawlAgent } from 'pawl/workflow';

const { findShortage, ship } = proxyActivities<Warehouse>({ startToCloseTimeout: '1 min' });

/** An ordinary workflow, which turns to an agent for the one step that takes judgement. */
export async function fulfilOrder(orderId: string): Promise<string> {
  const missing = await findShortage(orderId);
  if (missing) {
    // The agent goes by its name: importing it would bring its tools into the workflow's bundle.
    const { status } = await runAgent('substitutes', {
      input: `The ${missing} is out of stock.`,
      context: { orderId },
    });
    // The warehouse says whether the order can ship, whatever the model has claimed.
    if (status !== 'completed' || (await findShortage(orderId))) return 'Held until the item is back in stock.';
  }
  return ship(orderId);
}
