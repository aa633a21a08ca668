import { scriptedModel } from 'pawl/testing';

/** Plays the model's part until the environment names a real one. Delete it once you have a key. */
export const standIn = scriptedModel(
  ({ messages }) => {
    const request = messages.filter(({ role }) => role === 'user').at(-1)?.content ?? '';
    const orderId = /\b[A-Z]\d+\b/i.exec(request)?.[0].toUpperCase();
    const last = messages.at(-1);
    if (!orderId) return 'I am a script, and know only "Refund order A1". Set an API key for a real model.';
    if (last?.role !== 'tool') return { calls: [{ name: 'look_up_order', input: { orderId } }] };
    if (last.isError) return `Nothing was refunded. ${last.content}`;
    if (last.name === 'refund') return `Done. ${last.content}`;
    const { cents }: { cents: number } = JSON.parse(last.content);
    return { text: `I will refund order ${orderId} in full.`, calls: [{ name: 'refund', input: { orderId, cents } }] };
  },
  { name: 'stand-in' },
);
