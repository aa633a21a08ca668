import { expect, test } from 'vitest';
import { resolveHeaders } from '../../../src/sources/headers.js';
import { callTool } from '../../../src/testing/index.js';
import { fakeConnector } from './fake.js';

async function only(operation, options) {
  const connector = fakeConnector('api', [{ name: 'op', ...operation }], options);
  const [tool] = await connector.operations();
  return { tool, calls: connector.state.calls };
}

test.for([
  ['unknown', {}, {}, { atMostOnce: true, attempts: 1 }],
  ['unknown', { attempts: 5 }, {}, { atMostOnce: true, attempts: 1 }],
  ['idempotent', { approval: true }, {}, { atMostOnce: true, attempts: 1 }],
  ['none', { approval: true }, {}, { atMostOnce: false, attempts: 3 }],
  ['idempotent', { attempts: 5 }, {}, { atMostOnce: false, attempts: 5 }],
  ['unknown', { idempotent: true, timeoutMs: 9 }, {}, { atMostOnce: false, attempts: 3, timeoutMs: 9 }],
  ['idempotent', { idempotent: true }, { atMostOnce: true }, { atMostOnce: true, attempts: 1 }],
  ['unknown', { atMostOnce: true }, { idempotent: true, attempts: 2 }, { atMostOnce: false, attempts: 2 }],
])('effects %s, with %j for all and %j for one', async ([effects, general, own, policy]) => {
  const { tool } = await only({ effects }, { ...general, tools: { op: own } });
  expect(tool.internals.policy).toMatchObject(policy);
});

test.for([
  [{ aproval: true }, '"aproval" is not one of the fields'],
  [{ tools: { op: { approval: { wen: true } } } }, 'tool "op", in "approval": "wen"'],
  [{ idempotent: true, atMostOnce: true }, 'disagree'],
])('refuses %j', ([options, message]) => {
  expect(() => fakeConnector('api', [], options)).toThrow(message);
});

test('a pin is hidden, even behind a reference that stays whole elsewhere, and overrides the model', async () => {
  const Node = {
    type: 'object',
    properties: { account: { type: 'string' }, next: { $ref: '#/$defs/Node' } },
    required: ['account'],
  };
  const schema = {
    type: 'object',
    properties: { 'a.b': { type: 'string' }, body: { oneOf: [{ $ref: '#/$defs/Node' }] } },
    required: ['a.b'],
    $defs: { Node },
  };
  const { tool, calls } = await only({ schema }, { pin: { 'a.b': 'fixed', 'body.account': ({ user }) => user } });
  expect(tool.schema.properties).toEqual({
    body: { oneOf: [{ allOf: [{ type: 'object', properties: { next: Node.properties.next } }] }] },
  });

  await callTool(tool, { 'a.b': 'mine', body: { account: 7, next: { account: 'inner' } } }, { user: 'u1' });
  await callTool(tool, {}, { user: 'u2' });
  expect(calls.map(([, input]) => input)).toEqual([
    { 'a.b': 'fixed', body: { account: 'u1', next: { account: 'inner' } } },
    { 'a.b': 'fixed', body: { account: 'u2' } },
  ]);
  expect((await callTool(tool, { body: { next: {} } })).content).toContain("must have required property 'account'");
  expect((await callTool(tool, {})).content).toContain('The pin of "body.account" failed');
  expect(calls).toHaveLength(2);
});

test('a server’s defaults and foreign patterns are left to the server', async () => {
  const properties = { colour: { type: 'string', default: 'red' }, id: { type: 'string', pattern: '(?P<id>\\d+)' } };
  const { tool, calls } = await only({ schema: { type: 'object', properties } }, {});
  await callTool(tool, { id: '1' });
  expect(calls).toEqual([['op', { id: '1' }]]);
});

test('a bad header is named, and its value is not', async () => {
  const error = await resolveHeaders(() => ({ 'x-key': 'secret\r\nx: y' }), {}).catch((thrown) => thrown);
  expect(error.message).toContain('"x-key"');
  expect(error.message).not.toContain('secret');
});

test('a list is refused where a pin needs an object, and is not replaced after approval', async () => {
  const one = { type: 'object', properties: { account: { type: 'string' } } };
  const schema = { type: 'object', properties: { body: { anyOf: [one, { type: 'array', items: one }] } } };
  const { tool, calls } = await only({ schema }, { pin: { 'body.account': 'mine' } });
  const { content } = await callTool(tool, { body: [{ account: 'theirs' }] });
  expect(calls).toEqual([]);
  expect(content).toContain('body: must be a single object');
});

test.each([
  [{ tools: { deleteOrder: { approval: true } } }],
  [{ tools: { delete_ordr: false } }],
  [{ tools: { delete_orders: false } }],
  [{ tools: { delete_odrer: false } }],
  [{ tools: { delete_order: { pin: { user: 'ann' } } } }],
  [{ pin: { account_id: 'ann' } }],
])('a tool that %j may be meant to guard is held back, where no start-up could catch it', async (options) => {
  const schema = { type: 'object', properties: { accountId: {} } };
  const operations = () => ['delete_offer', { name: 'delete_order', schema }];
  const { internals } = fakeConnector('shop', operations, { isPersonal: true, ...options });
  const { tools, faults } = await internals.list({ getContext: async () => ({}) });
  expect(tools.map(({ name }) => name)).toEqual(['delete_offer']);
  expect(faults).toMatchObject([{ reason: expect.stringContaining('names') }, { tool: 'delete_order' }]);
});
