/** The model, as a process of its own. It answers at once, from the last mark in each request. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '../rig/serve.js';
import { ANSWER, promptFor, toKey } from '../workload.js';
import { type Reply, sendReply } from './chat.js';
import { checkResults, findMarks } from './conversation.js';
import { talk } from './talk.js';

/** What the mock saw of one run. */
export interface Ledger {
  /** When each request came, in epoch milliseconds. The one at index n held the results of step n. */
  askedAtMs: number[];
  summaries: number;
}

const ledgers = new Map<number, Ledger>();

function replyTo(body: Buffer): Reply {
  const marks = findMarks(body);
  const last = marks.at(-1);
  assert(last, 'The request has no mark.');
  const ledger = ledgers.get(last.run) ?? { askedAtMs: [], summaries: 0 };
  ledgers.set(last.run, ledger);

  if (body.lastIndexOf('"tools":[') < 0) {
    ledger.summaries++;
    return { text: promptFor({ ...last, call: undefined }) };
  }
  checkResults(body, marks);
  assert.equal(last.step, ledger.askedAtMs.length, `Run ${last.run} skipped or repeated a model call.`);
  ledger.askedAtMs.push(Date.now());
  if (last.step === last.steps) return { text: ANSWER };
  return { keys: Array.from({ length: last.calls }, (_, call) => toKey({ ...last, step: last.step + 1, call })) };
}

const server = createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const body = Buffer.concat(chunks);
    if (request.url?.includes('/talk/')) return void talk(response, body);
    try {
      sendReply(response, body, replyTo(body));
    } catch (error) {
      // A contender may retry a refusal for ever. Exiting fails the row at once.
      console.error('The mock was sent a wrong conversation.', error);
      process.exit(1);
    }
  });
});
// Otherwise a contender's connections would close while the others have their turns.
server.keepAliveTimeout = 600_000;
await once(server.listen(0, '127.0.0.1'), 'listening');

serve({
  answers: {
    url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    ledger: (run: number) => ledgers.get(run),
  },
});
