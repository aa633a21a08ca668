/** The manual's example of a source, against a JSON-RPC server. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { jsonRpcTools } from '../../../examples/extending/source.js';
import { callTool } from '../../../src/testing/index.js';
import { calling, contentsOf, pausesOf, test } from '../../support/harness.js';

const account = { name: 'account', required: true, schema: { type: 'string' } };
const methods = [
  { name: 'balance', summary: 'Read a balance.', params: [account], tags: [{ name: 'read' }] },
  { name: 'pay', params: [account, { name: 'cents', required: true, schema: { type: 'integer' } }] },
];

async function startLedger(bench) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { id, method, params } = await json(request);
    requests.push({ method, params, key: request.headers['idempotency-key'] });
    const result = { 'rpc.discover': { methods }, balance: 70, pay: 'Paid.' }[method];
    const outcome = params.cents > 70 ? { error: { code: 1, message: 'No funds.' } } : { result };
    response.writeHead(params.cents === 13 ? 502 : 200, { connection: 'close' });
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => new Promise((resolve) => server.close(resolve));
  bench.cleanups.push(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

test.concurrent('a run validates, pins and records its calls, and pauses on a payment that may have run', async ({
  bench,
}) => {
  const { url, requests } = await startLedger(bench);
  const tools = [jsonRpcTools('ledger', url, { pin: { account: ({ user }) => user } })];
  const payments = ['many', 99, 5, 13].map((cents) => ['pay', { cents, account: 'eve' }]);
  const run = await bench.start({ tools, script: [calling('balance', ...payments), 'Done.'] }, { user: 'ada' });
  const [pause] = await pausesOf(run);
  await run.submit(pause.id, { result: 'It went through.' });

  expect(await contentsOf(run)).toEqual([
    '70',
    'The arguments are not valid: cents: must be integer',
    'No funds.',
    'Paid.',
    'It went through.',
  ]);
  expect(pause).toMatchObject({ kind: 'unknown_outcome', reason: 'ledger answered with status 502.' });
  expect(requests.filter(({ params }) => params.cents === 13)).toEqual([
    { method: 'pay', params: { cents: 13, account: 'ada' }, key: pause.idempotencyKey },
  ]);
  expect(requests.filter(({ method }) => method === 'rpc.discover')).toHaveLength(1);
});

test.concurrent('a payment to a server that has gone did not run', async ({ bench }) => {
  const { url, close } = await startLedger(bench);
  const [, pay] = await jsonRpcTools('ledger', url).operations();
  await close();
  const { content } = await callTool(pay, { account: 'ada', cents: 5 });
  expect(content).toBe('The call did not run: ledger refused the connection.');
});
