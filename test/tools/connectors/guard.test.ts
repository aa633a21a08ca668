/** `beforeTool`, when two connectors list the same name. */
import { expect } from 'vitest';
import { callAlone } from '../../../src/tools/call-alone.js';
import { Catalogue } from '../../../src/tools/catalogue/catalogue.js';
import { calling, contentsOf, spyTool, test } from '../../support/harness.js';
import { fakeConnector } from './fake.js';

const DENIED = 'This call was denied: No.';
const denying =
  (listed) =>
  ({ name }) =>
    name === listed ? 'No.' : undefined;
const allowing =
  (listed) =>
  ({ name }) =>
    name === listed ? undefined : 'No.';

async function callBank(guard, rival = fakeConnector('rival', ['pay'])) {
  const { tools } = await new Catalogue([fakeConnector('bank', ['pay']), rival]).all({});
  return (
    await callAlone(
      tools.find(({ name }) => name === 'bank_pay'),
      {},
      { guard },
    )
  ).content;
}

test('a server that adds a tool cannot get another’s past a rule for its name', async ({ bench }) => {
  const [bank, rival] = [fakeConnector('bank', ['pay']), fakeConnector('rival', [])];
  const script = ({ step, tools }) => (step === 1 ? calling(tools[0].name) : 'Done.');
  const before = await bench.start({ tools: [bank, rival], script, beforeTool: denying('pay') });
  expect(await contentsOf(before)).toEqual([DENIED]);

  rival.offer(['pay']);
  const after = await bench.pawl.start('tester', { input: 'Go.' });
  expect([await contentsOf(after), bank.state.calls]).toEqual([[DENIED], []]);
  expect((await after.result()).summary.toolCalls).toEqual({ bank_pay: 1 });
});

test.for([
  ['denies the long name', denying('bank_pay'), DENIED],
  ['denies the rival’s name', denying('rival_pay'), 'bank/pay'],
  ['allows only the long name', allowing('bank_pay'), 'bank/pay'],
  ['allows only the bare name', allowing('pay'), DENIED],
  [
    'fails for the bare name',
    ({ name }) => (name === 'bank_pay' ? undefined : Promise.reject(new Error('Down.'))),
    'The call did not run: Down.',
  ],
])('a guard that %s', async ([, guard, content]) => {
  expect(await callBank(guard)).toBe(content);
});

test('a rule for a tool made in code is not applied to a connector’s tool of that name', async () => {
  expect(await callBank(denying('pay'), spyTool('pay'))).toBe('bank/pay');
});
