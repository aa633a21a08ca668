import assert from 'node:assert/strict';
import type { Pawl } from 'pawl/client';
import { count, digits, duration, type Line, ratioAtMost } from '../report/table.js';
import { startPawl } from '../rig/contenders.js';
import { executionBytes } from '../rig/history.js';
import { median } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import { PIECE_BYTES } from '../workload.js';
import type { Row } from './row.js';

/** How long each piece of a reply takes from the provider to a reader in another process, and what that costs. */
export const live: Row = ({ live: { pieces, streams } }) =>
  withRig({}, async (rig) => {
    const { client } = await startPawl(rig);
    await listen(client, Math.ceil(pieces / 10), true);
    const lines: Line[] = [];
    for (const [many, limitMs] of [
      [1, 200],
      [streams, 400],
    ] as const) {
      const heard = await Promise.all(Array.from({ length: many }, () => listen(client, pieces, true)));
      const lags = heard.flatMap(({ lags }) => lags).sort((a, b) => a - b);
      lines.push({
        workload: `Live text’s median lag, ${count(many)} at once\\*`,
        pawl: `${duration(median(lags))}; 99th percentile ${duration(lags[Math.floor(lags.length * 0.99)] ?? 0)}`,
        target: { text: `≤ ${limitMs} ms`, isMet: median(lags) <= limitMs },
      });
    }

    const sizeOf = async (stream: boolean): Promise<number> =>
      (await executionBytes(rig.client, (await listen(client, pieces, stream)).id))[0] ?? 0;
    const [streamed, plain] = await Promise.all([sizeOf(true), sizeOf(false)]);
    const pawl = `${digits(streamed / 1_000)} KB, ${streamed - plain} bytes more`;
    return {
      lines: [...lines, { workload: 'Live text, history', pawl, ...ratioAtMost(1.02, streamed / plain, 'without') }],
    };
  });

async function listen(client: Pawl, pieces: number, stream: boolean): Promise<{ id: string; lags: number[] }> {
  const run = await client.start('talker', { input: `Speak ${pieces} pieces.`, stream });
  const lags: number[] = [];
  let heard = '';
  for await (const event of run.events()) {
    if (event.type !== 'text_delta') continue;
    for (const [, atMs] of event.text.matchAll(/<(\d+)>/g)) lags.push(Date.now() - Number(atMs));
    heard += event.text;
  }
  const { text } = await run.result();
  assert.deepEqual([text.length, heard, lags.length], [pieces * PIECE_BYTES, ...(stream ? [text, pieces] : ['', 0])]);
  return { id: run.id, lags };
}
