import { define, ToolError } from 'pawl';
import { z } from 'zod';
import { modelOr } from '../shared/model.js';
import { scriptedSubstitutes } from './script.js';
import type { Warehouse } from './warehouse.js';

interface Deps {
  warehouse: Warehouse;
  tellApprover(runId: string): void;
}

const Context = z.object({ orderId: z.string() });
const { agent, tool } = define<{ deps: Deps; context: z.infer<typeof Context> }>();

const listStock = tool({
  name: 'list_stock',
  description: 'List the items that are in stock.',
  input: z.object({}),
  execute: (_, { deps }) => deps.warehouse.listStock(),
});

const substitute = tool({
  name: 'substitute',
  description: 'Change the order to an item that is in stock.',
  input: z.object({ item: z.string() }),
  approval: true,
  async execute({ item }, { deps: { warehouse }, context }) {
    if (!(await warehouse.listStock()).includes(item)) throw new ToolError(`There is no ${item} in stock.`);
    await warehouse.changeItem(context.orderId, item);
    return `The order is now for a ${item}.`;
  },
});

export const substitutes = agent({
  name: 'substitutes',
  instructions: 'An ordered item is out of stock. Substitute the closest one that is in stock, if any is close.',
  model: modelOr(scriptedSubstitutes),
  context: Context,
  tools: [listStock, substitute],
  onEvent: { paused: (_, { deps, workflowId }) => deps.tellApprover(workflowId) },
  limits: { steps: 6 },
});
