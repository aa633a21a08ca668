import { expect, test } from 'vitest';
import { rank } from '../../../src/tools/catalogue/search-tools.js';
import { fakeConnector } from './fake.js';

const withArguments = (properties) => ({ type: 'object', properties });
const tools = await fakeConnector('shop', [
  { name: 'listOrders', description: 'List orders' },
  { name: 'deleteOrder', description: 'Delete an order' },
  { name: 'deleteOrderNote', description: 'Delete a note from an order' },
  { name: 'removeOrder', description: 'Delete an order (Legacy)' },
  { name: 'getHTTPStatusById', description: '' },
  { name: 'ship', description: 'Ship a parcel', schema: withArguments({ carrier: { enum: ['pigeon'] } }) },
  { name: 'weather', description: '查询天气' },
  { name: 'broken', description: 'Polish shoes', schema: { type: 7, properties: null } },
]).operations();

test.for([
  ['get rid of my order', 'deleteOrder'],
  ['deleting notes', 'deleteOrderNote'],
  ['which orders are there?', 'listOrders'],
  ['status', 'getHTTPStatusById'],
  ['carrier', 'ship'],
  ['by pigeon', 'ship'],
  ['天气', 'weather'],
  ['shoes', 'broken'],
  ['constructor __proto__ (', undefined],
  ['the', undefined],
])('%s finds %s first', async ([query, name]) => {
  expect((await rank(tools, query))[0]?.name).toBe(name);
});
