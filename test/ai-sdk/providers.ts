/** Gemini's and Bedrock's streaming APIs on loopback, for the AI SDK's real providers. Each refuses what its original does. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { createAmazonBedrock as bedrock6 } from 'ai-sdk-bedrock-6';
import { createAmazonBedrock as bedrock7 } from 'ai-sdk-bedrock-7';
import { createGoogleGenerativeAI as google6 } from 'ai-sdk-google-6';
import { createGoogleGenerativeAI as google7 } from 'ai-sdk-google-7';
import { aiSdkModel } from '../../src/index.js';

export const KEY = 'open-sesame-please';
export const VERSIONS = [6, 7];
export const SKIP_VALIDATION = 'skip_thought_signature_validator';

const PROVIDERS = { google: { 6: google6, 7: google7 }, bedrock: { 6: bedrock6, 7: bedrock7 } };
const MODELS = { google: 'gemini-3-pro-preview', bedrock: 'us.anthropic.claude-sonnet-4-5-20250929-v1:0' };
const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

export const sign = (value) => createHash('sha256').update(JSON.stringify(value)).digest('base64');

/**
 * A reply is `{ text, thought, calls: [[name, input]], stop, ends: 'cut' | 'never', exception }`, or
 * `{ status, body, headers }`. After the last, the server says "Done.".
 */
export async function serve(kind, version, replies = [], onFinished = (_close) => {}) {
  const [queue, requests, refusals] = [[...replies], [], []];
  const api = { google: gemini, bedrock: converse }[kind]();
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const fault = api.findFault(body);
    if (fault) refusals.push(fault);
    const reply = fault ? { status: 400, body: api.refusal(fault) } : (queue.shift() ?? { text: 'Done.' });
    if (reply.status) {
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      return void response.end(JSON.stringify(reply.body));
    }
    response.writeHead(200, { 'content-type': api.contentType });
    const { content, ending } = api.stream(reply);
    for (const chunk of [...content, ...(reply.ends ? [] : ending)]) response.write(chunk);
    if (reply.ends !== 'never') response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onFinished(close);
  const settings = { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: KEY, region: 'us-east-1' };
  const sdkModel = (id = MODELS[kind], more = {}) => PROVIDERS[kind][version]({ ...settings, ...more })(id);
  return { requests, refusals, close, sdkModel, model: (options?) => aiSdkModel(sdkModel(), options) };
}

const halves = (text = '') => [text.slice(0, text.length / 2), text.slice(text.length / 2)].filter(Boolean);

function gemini() {
  const signed = new Set();
  const signatureOf = ({ name, args }) => sign([name, args]);
  const frame = (candidate, more?) => `data: ${JSON.stringify({ candidates: [candidate], ...more })}\n\n`;
  return {
    contentType: 'text/event-stream',
    refusal: (message) => ({ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }),
    findFault({ contents, tools = [] }) {
      for (const { name, parameters, parametersJsonSchema } of tools.flatMap((each) => each.functionDeclarations)) {
        if (!TOOL_NAME.test(name)) return `Invalid function name: ${name}`;
        const keys = Object.keys((parameters ?? parametersJsonSchema)?.properties ?? {});
        if (keys.some((key) => !/^[A-Za-z_]\w*$/.test(key))) return 'Invalid parameter name';
      }
      for (const [at, { parts }] of contents.entries()) {
        if (parts.length === 0) return 'contents.parts must not be empty';
        if (parts.some((part) => part.thought && !signed.has(part.text))) return 'Corrupted thought';
        const calls = parts.filter((part) => part.functionCall);
        if (calls.length === 0) continue;
        const answered = contents[at + 1]?.parts.map((part) => part.functionResponse?.name);
        if (String(answered) !== String(calls.map((part) => part.functionCall.name))) {
          return 'The function response parts must match the function call parts';
        }
        // Stricter than Gemini, which takes the stand-in on its own calls too, and then reasons worse.
        const expected = signatureOf(calls[0].functionCall);
        if (calls[0].thoughtSignature !== (signed.has(expected) ? expected : SKIP_VALIDATION)) {
          return 'Function call is missing a thought_signature, or has a corrupted one';
        }
      }
      return undefined;
    },
    stream({ text, thought, calls = [], stop = 'STOP' }) {
      const called = calls.map(([name, args]) => ({ functionCall: { name, args } }));
      if (called[0]) called[0].thoughtSignature = signatureOf(called[0].functionCall);
      signed.add(called[0]?.thoughtSignature).add(thought);
      const parts = [
        ...(thought ? [{ text: thought, thought: true }] : []),
        ...halves(text).map((half) => ({ text: half })),
        ...called,
      ];
      const usageMetadata = {
        promptTokenCount: 100,
        cachedContentTokenCount: 60,
        candidatesTokenCount: 15,
        thoughtsTokenCount: 5,
      };
      return {
        content: parts.map((part) => frame({ content: { role: 'model', parts: [part] } })),
        ending: [frame({ finishReason: stop }, { usageMetadata })],
      };
    },
  };
}

function converse() {
  /** The ids of the calls that came with reasoning. */
  const reasoned = new Set();
  let count = 0;
  return {
    contentType: 'application/vnd.amazon.eventstream',
    refusal: (message) => ({ message }),
    findFault({ messages, toolConfig }) {
      if (toolConfig?.tools.some(({ toolSpec }) => !TOOL_NAME.test(toolSpec.name))) return 'Invalid tool name';
      const documents = messages.flatMap(({ content }) => content.flatMap(({ document }) => document?.name ?? []));
      if (new Set(documents).size < documents.length) return 'Messages can’t contain duplicate document names';
      for (const [at, { role, content }] of messages.entries()) {
        if (role !== (at % 2 ? 'assistant' : 'user')) return 'A conversation must alternate, starting with a user';
        if (content.length === 0 || content.some(({ text }) => text?.trim() === '')) return 'The text field is blank';
        const thoughts = content.flatMap(({ reasoningContent }) => reasoningContent?.reasoningText ?? []);
        if (thoughts.some(({ text, signature }) => signature !== sign(text)))
          return 'Invalid `signature` in `thinking`';
        const ids = content.flatMap(({ toolUse }) => toolUse?.toolUseId ?? []);
        if (ids.length === 0) continue;
        if (!toolConfig) return 'The toolConfig field must be defined when using toolUse';
        const answered = messages[at + 1]?.content.flatMap(({ toolResult }) => toolResult?.toolUseId ?? []);
        if (String(answered) !== String(ids)) return 'Expected toolResult blocks';
        const isLast = at === messages.length - 2 && messages[at + 1].content.every(({ toolResult }) => toolResult);
        if (isLast && reasoned.has(ids[0]) && !content[0].reasoningContent)
          return 'Expected `thinking`, but found `tool_use`';
      }
      return undefined;
    },
    stream({ text, thought, calls = [], stop = calls.length > 0 ? 'tool_use' : 'end_turn', exception }) {
      const blocks = [];
      if (thought) {
        blocks.push({
          deltas: [{ text: thought }, { signature: sign(thought) }].map((each) => ({ reasoningContent: each })),
        });
      }
      if (text) blocks.push({ deltas: halves(text).map((half) => ({ text: half })) });
      for (const [name, input] of calls) {
        const toolUseId = `tooluse_${++count}`;
        if (thought) reasoned.add(toolUseId);
        const written = typeof input === 'string' ? input : JSON.stringify(input);
        blocks.push({
          start: { toolUse: { toolUseId, name } },
          deltas: halves(written).map((half) => ({ toolUse: { input: half } })),
        });
      }
      const content = blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
        ...(start ? [event('contentBlockStart', { contentBlockIndex, start })] : []),
        ...deltas.map((delta) => event('contentBlockDelta', { contentBlockIndex, delta })),
        event('contentBlockStop', { contentBlockIndex }),
      ]);
      const usage = {
        inputTokens: 30,
        outputTokens: 20,
        totalTokens: 120,
        cacheReadInputTokens: 60,
        cacheWriteInputTokens: 10,
      };
      const ending = exception
        ? [event(exception, { message: 'Slow down.' }, 'exception')]
        : [event('messageStop', { stopReason: stop }), event('metadata', { usage })];
      return { content: [event('messageStart', { role: 'assistant' }), ...content], ending };
    },
  };
}

/** One message of AWS's binary event stream. */
function event(type, payload, kind = 'event') {
  const uint32 = (value) => Buffer.from(new Uint32Array([value]).buffer).reverse();
  const header = (name, value) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
  const headers = Buffer.concat([header(':message-type', kind), header(`:${kind}-type`, type)]);
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
  const message = Buffer.concat([prelude, uint32(crc32(prelude)), headers, body]);
  return Buffer.concat([message, uint32(crc32(message))]);
}
