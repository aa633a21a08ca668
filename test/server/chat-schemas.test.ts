import { expect } from 'vitest';
import { calling, test } from '../support/harness.js';
import { openApi, refusal, unique } from './support.js';

const count = (length: number) => [...Array(length).keys()];
const withCode = (code: object, rest = {}) => ({ type: 'object', properties: { code }, ...rest });

/** Each level refers to the next twice. */
const doubling = Object.fromEntries(
  count(40).map((level) => [level, { allOf: count(2).map(() => ({ $ref: `#/$defs/${level + 1}` })) }]),
);
/** Ajv copies a definition into each place that refers to it. */
const wide = (field: object) => ({ type: 'object', properties: Object.fromEntries(count(900).map((n) => [n, field])) });

async function offering(bench, code: string) {
  const script = ({ step, messages }) => (step === 1 ? calling(['check', { code }]) : messages.at(-1).content);
  const { post } = await openApi(bench, { script });
  return (parameters: object) =>
    post('/v1/chat/completions', {
      messages: [{ role: 'user', content: unique('Go') }],
      tools: [{ type: 'function', function: { name: 'check', parameters } }],
    });
}

test('a caller’s schema cannot hold the worker, which then checks other calls as before', async ({ bench }) => {
  const ask = await offering(bench, `${'a'.repeat(60)}!`);
  const replyTo = async (schema) => (await ask(schema)).body.choices[0].message.content;

  expect(await replyTo(withCode({ pattern: '^(a+)+$' }))).toMatch(/could not be checked.*over 2000 ms/);
  expect(await replyTo(withCode({ $ref: '#/$defs/0' }, { $defs: { ...doubling, 40: {} } }))).toMatch(/over 2000 ms/);
  expect(await replyTo({ type: 'object', allOf: [{ $ref: '#' }] })).toMatch(/could not be checked.*call stack/);
  expect(await ask({ ...wide({ $ref: '#/$defs/w' }), $defs: { w: wide({ type: 'string' }) } })).toMatchObject(
    refusal(400, 'invalid_argument', /over 2000 ms/),
  );
  expect(await replyTo(withCode({ pattern: '^b' }))).toContain('must match pattern');
});

test('a pattern that only Python can read does not fail the request', async ({ bench }) => {
  const ask = await offering(bench, 'a_1');
  const { body } = await ask(withCode({ type: 'string', pattern: '^(?P<name>[a-z\\_\\d]+)$' }));
  expect(body.choices[0].finish_reason).toBe('tool_calls');
});
