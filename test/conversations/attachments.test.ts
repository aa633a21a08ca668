import { expect } from 'vitest';
import { scriptedModel } from '../../src/testing/index.js';
import { test, testAgent } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';
import { ask, chatOn, openChat } from './support.js';

const base64 = (text) => Buffer.from(text, 'latin1').toString('base64');
const png = { mediaType: 'image/png', data: base64('\x89PNG\r\n\x1a\nrest') };
const pdf = { mediaType: 'application/pdf', data: base64('%PDF-1.7'), name: 'invoice' };
const [pngUrl, pdfUrl] = [png, pdf].map(({ mediaType, data }) => `data:${mediaType};base64,${data}`);
const showing = (attachments, content = 'Look.') => [{ role: 'user', content, attachments }];

test.concurrent.for([
  [
    'chat',
    { type: 'image_url', image_url: { url: pngUrl } },
    { type: 'file', file: { filename: 'invoice.pdf', file_data: pdfUrl } },
  ],
  [
    'responses',
    { type: 'input_image', image_url: pngUrl, detail: 'auto' },
    { type: 'input_file', filename: 'invoice.pdf', file_data: pdfUrl },
  ],
  [
    'messages',
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: png.data } },
    { type: 'document', title: 'invoice', source: { type: 'base64', media_type: 'application/pdf', data: pdf.data } },
  ],
])('%s is sent an image and a PDF, in this turn and the next', async ([format, ...parts], { bench }) => {
  const provider = await bench.provider(() => ({ text: 'I see.' }));
  const chat = await openChat(bench, { model: provider.model(format) });
  await ask(chat, showing([png, pdf]));
  await ask(chat, 'And?');

  const firsts = provider.requests.map(({ body }) => (body.messages ?? body.input)[0].content);
  expect(firsts.map((content) => content.slice(0, 2))).toEqual([parts, parts]);
  expect((await chat.transcript())[0]).toEqual(showing([png, pdf])[0]);
});

test.concurrent.for(FORMATS)(
  '%s goes on taking images once they add up to more than a request may hold',
  async (format, { bench }) => {
    const provider = await bench.provider(() => ({ text: 'I see.' }));
    const chat = await openChat(bench, { model: provider.model(format) });
    for (let turn = 0; turn < 3; turn++)
      expect((await ask(chat, showing(Array(40).fill(png)))).status).toBe('completed');

    expect(provider.rejections).not.toEqual([]);
  },
);

test.concurrent('with a store, a large image needs no text, and is not taken for a million tokens', async ({
  bench,
}) => {
  const script = ({ messages }) => messages.map(({ attachments }) => attachments?.[0].data.length ?? '-').join();
  const { pawl } = await bench.hostWithStore(testAgent({ model: scriptedModel(script, { contextTokens: 10_000 }) }));
  const chat = chatOn(bench, pawl);
  await ask(chat, 'Hi.');
  const run = await chat.send(showing([{ ...png, data: png.data.padEnd(4_000_000, 'A') }], ''));

  expect((await run.result()).text).toBe('-,-,4000000');
  expect((await run.info()).request).toBe('[image/png]');
});

test.concurrent.for([
  [{ ...png, mediaType: 'image/jpeg' }, /is not image\/jpeg/],
  [{ ...png, mediaType: 'image/svg+xml' }, /"mediaType" must be "image\/png" or/],
  [{ ...png, data: pngUrl }, /no "data:" prefix/],
  [{ ...png, data: Buffer.from('x') }, /in base64/],
  [{ ...png, data: png.data.padEnd(2_000_000, 'A') }, /connect with a store/],
  [null, /expected an object/],
])('a bad attachment is refused at once: %$', async ([attachment, message], { bench }) => {
  await expect(chatOn(bench).send(showing([attachment]))).rejects.toThrow(message);
});
