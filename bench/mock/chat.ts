import type { ServerResponse } from 'node:http';
import { MODEL, TOOL } from '../wording.js';

export interface Reply {
  text?: string;
  /** The argument of each tool call. */
  keys?: string[];
}

/** Answers in the Chat Completions format, streamed or not as the request asks, in one write. */
export function sendReply(response: ServerResponse, request: Buffer, { text, keys }: Reply): void {
  const calls = keys?.map((key, index) => ({
    index,
    id: `call_${key.replaceAll('.', '_')}`,
    type: 'function',
    function: { name: TOOL.name, arguments: JSON.stringify({ key }) },
  }));
  const message = { role: 'assistant', content: text ?? null, tool_calls: calls };
  const finish_reason = calls ? 'tool_calls' : 'stop';
  const tokens = Math.ceil(request.length / 4);
  const usage = { prompt_tokens: tokens, completion_tokens: 20, total_tokens: tokens + 20 };
  const head = { id: 'chatcmpl-mock', created: Math.floor(Date.now() / 1000), model: MODEL };

  if (request.lastIndexOf('"stream":true') < 0) {
    const whole = { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(whole));
    return;
  }
  const frames = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ].map((fields) => `data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', ...fields })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(`${frames.join('')}data: [DONE]\n\n`);
}
