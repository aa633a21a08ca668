import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { PIECE_BYTES, PIECE_MS } from '../workload.js';
import { sendReply } from './chat.js';

const REPLY_BYTES = 2_048;

const filler = (bytes: number): string => randomBytes(bytes).toString('base64').slice(0, bytes);

/** Answers with text alone: at once, or if asked to "Speak N pieces", slowly and with the time at the end of each. */
export async function talk(response: ServerResponse, request: Buffer): Promise<void> {
  const pieces = Number(/Speak (\d+) pieces/.exec(request.subarray(0, 1_000).toString())?.[1]);
  if (!pieces) return sendReply(response, request, { text: filler(REPLY_BYTES) });
  const send = (choice: object): boolean => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const startMs = Date.now();
  for (let piece = 0; piece < pieces; piece++) {
    await sleep(Math.max(0, startMs + piece * PIECE_MS - Date.now()));
    const stamp = `<${Date.now()}>`;
    send({ delta: { content: filler(PIECE_BYTES - stamp.length) + stamp } });
  }
  send({ delta: {}, finish_reason: 'stop' });
  response.end('data: [DONE]\n\n');
}
