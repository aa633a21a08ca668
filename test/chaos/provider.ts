/** An unreliable model that keeps nothing about a run: it replies from the plan, and from what it is sent. */
import { type Format, type MockReply, type MockRequest, startProvider, type Wire } from '../support/providers/index.js';
import { textOf } from '../support/providers/rules.js';
import { circumstancesIn, conversationOf, type Entry, replyAt } from './conversation.js';
import { findDifference } from './difference.js';
import type { Plan } from './plan.js';
import { seeded } from './random.js';

const FAULT_RATE = 0.12;
const FAULTS = {
  '429': () => ({ status: 429, headers: { 'retry-after-ms': '300' } }),
  '500': () => ({ status: 500 }),
  'closed stream': (answer) => ({ ...answer, fault: 'close' }),
  'reset stream': (answer) => ({ ...answer, fault: 'reset' }),
};
export const PROVIDER_FAULTS = Object.keys(FAULTS);

export async function startFaultyProvider(seed: string, plans: Plan[]) {
  const random = seeded(seed, 'provider');
  const faults: { kind: string; format: Format }[] = [];

  /** What this throws, the mock notes as a rejection. */
  function respond(request: MockRequest): MockReply {
    const { input, step, format } = request;
    const plan = plans.find(({ id }) => id === input);
    const sent = READERS[format](request.body);
    const circumstances = circumstancesIn(plan, sent);
    const difference = findDifference(sent, conversationOf(plan, step, circumstances));
    if (difference) throw new Error(`In the request for step ${step} of ${plan.id}, ${difference}`);

    // The mock checks that thinking comes back with its signature, whichever worker sends it.
    const answer = { thinking: `Thinking about step ${step}.`, ...replyAt(plan, step, circumstances) };
    if (!random.chance(FAULT_RATE)) return answer;
    // Taking them in turn lets a short run have every kind.
    const kind = PROVIDER_FAULTS[faults.length % PROVIDER_FAULTS.length];
    faults.push({ kind, format });
    return FAULTS[kind](answer);
  }

  return { ...(await startProvider(respond, { keepRequests: false })), faults };
}

const READERS: Record<Format, (body: Wire) => Entry[]> = {
  chat: ({ messages }) =>
    messages.flatMap((message: Wire) => {
      if (message.role === 'tool') return unflagged(message.content);
      return [
        ...said(message.role, message.content),
        ...(message.tool_calls ?? []).map((call) => called(call.function)),
      ];
    }),
  responses: ({ input }) =>
    input.flatMap((item: Wire) => {
      if (item.type === 'function_call') return called(item);
      return item.type === 'function_call_output' ? unflagged(textOf(item.output)) : said(item.role, item.content);
    }),
  messages: ({ messages }) =>
    messages.flatMap(({ role, content }: Wire) =>
      (typeof content === 'string' ? [{ type: 'text', text: content }] : content).flatMap((block: Wire) => {
        if (block.type === 'tool_use') return { name: block.name, input: block.input };
        if (block.type === 'tool_result') return { result: textOf(block.content), isError: block.is_error === true };
        return block.type === 'text' ? said(role, block.text) : [];
      }),
    ),
};

function said(role: string | undefined, content: Wire): Entry[] {
  if (role === 'user') return [{ user: textOf(content) }];
  return role === 'assistant' ? [{ text: textOf(content) }] : [];
}

const called = (call: Wire): Entry => ({ name: call.name, input: JSON.parse(call.arguments) });

/** OpenAI's formats have no flag for an error, so Pawl says it in the text. */
const unflagged = (text: string): Entry => ({ result: text.replace(/^Error: /, ''), isError: /^Error: /.test(text) });
