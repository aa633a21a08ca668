import { describe, expect, test } from 'vitest';
import { FORMATS, type Format, PROTOCOLS, type Wire } from '../support/providers/index.js';
import { ask, Conversation, lastBody, serve } from './harness.js';

type Spoil = [refusal: string, change: (body: Wire) => unknown];

const set = (target: Wire, fields: object) => Object.assign(target, fields);
const many = (count: number, make: (name: string) => object) => Array.from({ length: count }, (_, n) => make(`t${n}`));

/** Each body holds instructions, a question, a reply that thinks and makes a call, and the call's result. */
const SPOILS: [format: Format, model: string, spoils: Spoil[]][] = [
  [
    'chat',
    'gpt-5.4',
    [
      ['must be followed by tool messages', (body) => body.messages.pop()],
      ['must be followed by tool messages', (body) => body.messages.splice(3, 0, body.messages[1])],
      ['must answer a preceding call', (body) => body.messages.splice(2, 1)],
      ["'tool_calls': empty array", (body) => set(body.messages[2], { tool_calls: [] })],
      ["must have 'content' or 'tool_calls'", (body) => body.messages.push({ role: 'assistant' })],
      ['1 to 40 characters', (body) => set(body.messages[2].tool_calls[0], { id: 'x'.repeat(41) })],
      ['Duplicate value', (body) => body.messages.push(...body.messages.slice(2))],
      ['must be a JSON object', (body) => set(body.messages[2].tool_calls[0].function, { arguments: '{a' })],
      ['Unknown parameter', (body) => set(body.messages[2], { channel: 'analysis' })],
      ['Invalid tool name', (body) => set(body.tools[0].function, { name: 'docs.find' })],
      ['must be unique', (body) => body.tools.push(body.tools[0])],
      ['array too long', (body) => set(body, { tools: many(129, (name) => ({ function: { name } })) })],
      ["'anyOf' is not supported", (body) => set(body.tools[0].function.parameters, { anyOf: [] })],
      ['missing items', (body) => set(body.tools[0].function.parameters.properties.city, { type: 'array' })],
      ["'additionalProperties' must be false", (body) => set(body.tools[0].function, { strict: true })],
      ['max_completion_tokens', (body) => set(body, { max_tokens: 5 })],
      ['reasoning_effort', (body) => set(body, { reasoning_effort: undefined })],
    ],
  ],
  [
    'chat',
    'gemini-3-pro',
    [
      ['missing a thought_signature', (body) => set(body.messages[2].tool_calls[0], { extra_content: undefined })],
      ['Corrupted', (body) => set(body.messages[2].tool_calls[0].extra_content.google, { thought_signature: 'x' })],
      ['$schema', (body) => set(body.tools[0].function.parameters, { $schema: 'x' })],
    ],
  ],
  ['chat', 'deepseek-v4', [['reasoning_content', (body) => set(body.messages[2], { reasoning_content: undefined })]]],
  [
    'responses',
    'gpt-5.4',
    [
      ['No tool output found', (body) => body.input.pop()],
      ['No tool call found', (body) => body.input.splice(1, 2)],
      ["without its required 'reasoning' item", (body) => body.input.splice(1, 1)],
      ['without its required following item', (body) => body.input.splice(2)],
      ['not found', (body) => set(body.input[1], { encrypted_content: undefined })],
      ['could not be verified', (body) => set(body, { model: 'another' })],
      ['1 to 64 characters', (body) => set(body.input[2], { call_id: '' })],
      ['Cannot determine type', (body) => body.input.push({ role: 'assistant', content: 'Hi' })],
      ['>= 16', (body) => set(body, { max_output_tokens: 15 })],
      ['not found in the schema', (body) => set(body.tools[0].parameters.properties.city, { $ref: '#/$defs/Gone' })],
    ],
  ],
  [
    'messages',
    'claude-sonnet-5-6',
    [
      ['without `tool_result` blocks', (body) => body.messages.pop()],
      ['unexpected `tool_use_id`', (body) => body.messages.splice(1, 1)],
      ['before any text', (body) => body.messages[2].content.unshift({ type: 'text', text: 'Hi' })],
      ['should match pattern', (body) => set(body.messages[1].content[1], { id: 'a.b' })],
      ['ids must be unique', (body) => body.messages[1].content.push(body.messages[1].content[1])],
      ['non-whitespace text', (body) => set(body, { system: ' ' })],
      ['must be non-empty', (body) => body.messages.push({ role: 'user', content: [] })],
      ['cannot be empty', (body) => set(body.messages[2].content[0], { is_error: true, content: '' })],
      ['surrogate', (body) => set(body.messages[2].content[0], { content: '\ud83c' })],
      ['prefill', (body) => body.messages.push({ role: 'assistant', content: 'Well' })],
      ['temperature', (body) => set(body, { temperature: 1 })],
      ['budget_tokens', (body) => set(body, { thinking: { type: 'enabled', budget_tokens: 100 } })],
      ['forced tool use', (body) => set(body, { tool_choice: { type: 'any' } })],
      ["'oneOf' is not supported", (body) => set(body.tools[0].input_schema, { oneOf: [] })],
      ['Property keys', (body) => set(body.tools[0].input_schema.properties, { $filter: {} })],
      ['A maximum of 4', (body) => set(body, { cache_control: { type: 'ephemeral' } })],
      ['Invalid `signature`', (body) => set(body.messages[1].content[0], { thinking: 'Edited.' })],
      ['Invalid `signature`', (body) => set(body.system[0], { text: 'Edited.' })],
      ['Invalid `signature`', (body) => set(body.tools[0], { description: 'Edited.' })],
      ['Invalid `signature`', (body) => set(body.messages[0].content[0], { text: 'Edited.' })],
    ],
  ],
];

describe.each(SPOILS)('the mock of %s for %s', (format, model, spoils) => {
  async function accepted() {
    const provider = await serve([{ thinking: 'Hmm.', calls: [{ name: 'weather' }] }], { apiKey: 'right' });
    const conversation = new Conversation();
    await conversation.step(provider.model(format, { model }));
    await conversation.step(provider.model(format, { model }));
    const post = (body: Wire, key = 'right') =>
      fetch(provider.url + PROTOCOLS[format].path, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify(body),
      });
    return { provider, body: lastBody(provider), post };
  }

  test.each(spoils)('refuses a sound request once spoilt: %s', async (refusal, change) => {
    const { provider, body, post } = await accepted();
    change(body);
    const response = await post(body);
    const [{ error }] = [await response.json()].flat() as Wire;
    expect(response.status).toBe(refusal === 'not found' ? 404 : 400);
    expect(error).toMatchObject({ type: 'invalid_request_error', message: expect.stringContaining(refusal) });
    expect(provider.rejections).toEqual([error.message]);
  });

  test('refuses a wrong key', async () => {
    const { body, post } = await accepted();
    expect((await post(body, 'wrong')).status).toBe(401);
  });

  test('describes the conversation to its script', async () => {
    const { provider } = await accepted();
    expect(provider.requests).toMatchObject([
      { format, step: 0, input: 'Hello', results: [], toolChoice: 'auto' },
      { format, step: 1, input: 'Hello', results: ['result for {}'], toolChoice: 'auto' },
    ]);
  });
});

const [PNG, PDF] = ['\x89PNG\r\n\x1a\n', '%PDF-1.7'].map(btoa);

/** Each change is given the parts of a message that holds an image, a PDF and text. */
const FILE_SPOILS: Record<Format, Spoil[]> = {
  chat: [
    ['Supported values', ([image]) => set(image, { type: 'input_image' })],
    ['expected an object', ([image]) => set(image, { image_url: image.image_url.url })],
    ['image MIME type', ([image]) => set(image.image_url, { url: PNG })],
    ['unsupported image', ([image]) => set(image.image_url, { url: `data:image/png;base64,${PDF}` })],
    ["'file_id'", ([, pdf]) => set(pdf.file, { filename: undefined })],
    ['Invalid file data', ([, pdf]) => set(pdf.file, { file_data: PDF })],
    ['maximum number of images', (parts) => parts.push(...Array(50).fill(parts[0]))],
  ],
  responses: [
    ['Supported values', (parts) => set(parts[2], { type: 'text' })],
    ["'detail'", ([image]) => set(image, { detail: 'best' })],
    ['image MIME type', ([image]) => set(image, { image_url: { url: image.image_url } })],
    ['Unknown parameter', ([, pdf]) => set(pdf, { file: {} })],
    ['Invalid file data', ([image, pdf]) => set(pdf, { file_data: image.image_url })],
  ],
  messages: [
    ['Input should be', ([image]) => set(image.source, { media_type: 'image/jpg' })],
    ['does not match', ([image]) => set(image.source, { media_type: 'image/jpeg' })],
    ['invalid base64', ([image]) => set(image.source, { data: `data:image/png;base64,${PNG}` })],
    ['exceeds 5 MB', ([image]) => set(image.source, { data: 'A'.repeat(6_000_000) })],
    ['PDF specified was not valid', ([, pdf]) => set(pdf.source, { data: PNG })],
    ['Unknown parameter', ([, pdf]) => set(pdf, { filename: 'a.pdf' })],
    ['Too much media', (parts) => parts.push(...Array(99).fill(parts[0]))],
  ],
};

describe.each(FORMATS)('the mock of %s', (format) => {
  test.each(FILE_SPOILS[format])('refuses a sound file once spoilt: %s', async (refusal, change) => {
    const provider = await serve();
    const attachments = [
      { mediaType: 'image/png', data: PNG },
      { mediaType: 'application/pdf', data: PDF },
    ] as const;
    await ask(provider.model(format), {
      messages: [{ role: 'user', content: 'Look.', attachments: [...attachments] }],
    });
    const body = lastBody(provider);
    change((body.messages ?? body.input).at(-1).content);

    expect(() => PROTOCOLS[format].check(body)).toThrow(refusal);
  });
});
