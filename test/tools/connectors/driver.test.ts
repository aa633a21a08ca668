/** What someone who writes a driver can count on. */
import { expect, test } from 'vitest';
import { z } from 'zod';
import { connector, connectorGroup, NoEffectError, TokenError, ToolError, TransientError } from '../../../src/index.js';
import { callTool } from '../../../src/testing/index.js';

const echo = { name: 'echo', description: 'Echoes.', schema: { type: 'object' }, call: (input) => input };
const listing = (list) => ({ kind: 'test', name: 'shop', list });
const offering = (...operations) => listing(() => ({ operations }));
const refusal = (words) =>
  expect.objectContaining({ code: 'invalid_definition', message: expect.stringContaining(words) });

test('the least driver works, and its calls are not repeated', async () => {
  const source = connector(offering({ ...echo, call: (_, { atMostOnce }) => atMostOnce }));
  await source.open();
  const [tool] = source;
  expect([source.kind, source.description, tool.internals.source]).toEqual(['test', '', 'test:shop']);
  expect(await callTool(tool, {})).toMatchObject({ result: true });
  await source.close();
});

test('a driver and its operations may be instances of classes', async () => {
  class Greet {
    name = 'greet';
    description = 'Greets.';
    word = 'Hello';
    schema() {
      return { type: 'object', description: this.word };
    }
    call() {
      return this.word;
    }
  }
  class Shop {
    kind = 'test';
    name = 'shop';
    operations = [new Greet()];
    list() {
      return { operations: this.operations };
    }
  }
  const [tool] = await connector(new Shop()).operations();
  expect((await callTool(tool, {})).content).toBe('Hello');
});

test.for([
  [undefined, 'expected an object with the fields kind, name'],
  [{ name: 'shop', list() {} }, '"kind" must be a string'],
  [{ kind: 'test', name: 'shop' }, '"list" must be a function'],
  [{ ...offering(), personal: true }, '"personal" is not one of the fields'],
])('a bad driver is refused at once: %#', ([driver, words]) => {
  expect(() => connector(driver)).toThrow(refusal(words));
});

test.for([
  [listing(() => {}), 'Connector "shop", in what "list" returned: expected an object'],
  [listing(() => [echo]), 'expected an object with the fields description, operations'],
  [listing(() => ({ operations: [], faults: ['x'] })), '"faults" must be a list of { operation, reason }'],
  [offering(null), 'operation 1: expected an object'],
  [offering(echo, echo), 'operation "echo": it is listed twice'],
  [offering({ ...echo, effects: 'read' }), '"effects" must be "none" or "idempotent" or "unknown"'],
  [offering({ ...echo, call: undefined, execute() {} }), '"execute" is not one of the fields'],
  [offering({ ...echo, schema: z.object({}) }), 'z.toJSONSchema()'],
  [offering({ ...echo, schema: { n: { type: 'number' } } }), '"schema" must be { type: "object"'],
])('a bad listing stops a worker from starting: %#', async ([driver, words]) => {
  await expect(connector(driver).open()).rejects.toEqual(refusal(words));
});

test('a schema from z.toJSONSchema works, and a lazy one that is a promise refuses every call', async () => {
  const schema = z.toJSONSchema(z.object({ n: z.number() }));
  const operations = [
    { ...echo, schema },
    { ...echo, name: 'late', schema: async () => schema },
  ];
  const [good, late] = await connector(offering(...operations)).operations();
  expect((await callTool(good, { n: 'x' })).content).toContain('n: must be number');
  expect((await callTool(late, { n: 1 })).content).toContain('"schema" must be a JSON Schema');
});

test('new objects at every listing share one compiled schema, and each keeps its own call', async () => {
  const list = ({ user }) => ({ operations: [{ ...echo, schema: { properties: { n: {} } }, call: () => user }] });
  const source = connector({ ...listing(list), isPersonal: true });
  const [[ada], [bob]] = await Promise.all(['ada', 'bob'].map((user) => source.operations({ user })));
  expect(ada.schema).toBe(bob.schema);
  expect([(await callTool(ada)).content, (await callTool(bob)).content]).toEqual(['ada', 'bob']);
});

test('a listing that is changed in place is read again', async () => {
  const kept = { operations: [echo] };
  const source = connector(listing(() => kept));
  const [first] = await source.operations();
  expect((await source.operations())[0]).toBe(first);
  kept.operations.push({ ...echo, name: 'more' });
  expect((await source.operations()).map(({ name }) => name)).toEqual(['echo', 'more']);
});

test('a long number arrives as its digits, or in the driver’s own form', async () => {
  const operation = { ...echo, schema: { properties: { id: { type: 'integer', format: 'int64' } } } };
  async function sent(driver, id) {
    const [tool] = await connector({ ...offering(operation), ...driver }).operations();
    return (await callTool(tool, { id })).result.id;
  }
  const id = '1234567890123456789';
  expect(await sent({}, id)).toBe(id);
  expect(await sent({ longNumber: (digits) => ({ $numberLong: digits }) }, id)).toEqual({ $numberLong: id });
  expect(await sent({}, '12')).toBe(12);
});

test('layers of options are each checked, and joined field by field', async () => {
  const driver = offering({ ...echo, schema: { properties: { a: {}, b: {} } } });
  const defaults = { pin: { a: 1 }, unknownKeys: 'drop', tools: { echo: { approval: true, timeoutMs: 1 } } };
  const [tool] = await connector(driver, defaults, undefined, {
    pin: { b: 2 },
    tools: { echo: { timeoutMs: 9_000 } },
  }).operations();

  expect([(await callTool(tool)).needsApproval, tool.internals.policy.timeoutMs]).toEqual([true, 9_000]);
  expect((await callTool(tool, { c: 3 }, { approved: true })).result).toEqual({ a: 1, b: 2 });
  expect(() => connector(driver, { attempts: 0 }, { attempts: 2 })).toThrow(refusal('Connector "shop": "attempts"'));
});

test('a group takes only connectors, and names their tools apart', async () => {
  const group = connectorGroup(['a', 'b'].map((name) => connector({ ...offering(echo), name })));
  await group.open();
  expect([...group].map(({ name }) => name)).toEqual(['a_echo', 'b_echo']);
  expect(() => connectorGroup([offering(echo)])).toThrow(refusal('made by connector()'));
});

test('errors are known by instanceof across copies of Pawl, and their waits have a bound', () => {
  const foreign = Object.assign(new Error(), { [Symbol.for('pawl.ToolError')]: true });
  expect([ToolError, TokenError, NoEffectError].map((kind) => foreign instanceof kind)).toEqual([true, false, false]);
  expect(new TokenError()).toBeInstanceOf(TokenError);
  expect(new TransientError('Busy.', { retryAfterMs: 1e12 }).retryAfterMs).toBe(3_600_000);
});
