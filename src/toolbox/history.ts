import { resultBytesFor } from '../core/bounds.js';
import { PawlError } from '../core/errors.js';
import type { ToolCall, ToolMessage, WindowMessage } from '../core/messages.js';
import { fitText } from '../core/text.js';
import type { Reply } from './read-reply.js';

/** A message, and the result of each of its calls, by position. */
interface Turn {
  message: WindowMessage;
  calls: ToolCall[];
  results: (ToolMessage | undefined)[];
}

export type Answer = ToolCall & Pick<ToolMessage, 'content' | 'isError'>;

/** A conversation in no provider's format, in which every result follows its call. */
export class History {
  private readonly turns: Turn[] = [];

  addUserMessage(content: string): void {
    this.turns.push({ message: { role: 'user', content }, calls: [], results: [] });
  }

  addReply({ text, calls: requested, native }: Pick<Reply, 'text' | 'calls' | 'native'>): void {
    const calls = requested.map(({ id, name, input }) => ({ id, name, input }));
    this.turns.push({ message: { role: 'assistant', content: text, calls, native }, calls, results: [] });
  }

  /** Providers refuse a result that has no call, so one is written for any that no reply is waiting for. */
  addResults(answers: readonly Answer[]): void {
    const orphans = answers.filter((answer) => !this.place(answer));
    for (let rest = orphans; rest.length > 0; ) {
      // Ids must differ within a reply, so a repeated one goes into the next.
      const calls = rest.filter(({ id }, at, all) => all.findIndex((other) => other.id === id) === at);
      this.addReply({ text: '', calls });
      rest = rest.filter((answer) => !this.place(answer));
    }
  }

  /** Throws if a call has no result, as every provider would refuse the conversation. */
  messages(): WindowMessage[] {
    return this.turns.flatMap(({ message, calls, results }) => [
      message,
      ...calls.map(({ id, name }, at) => {
        const result = results[at];
        if (result) return result;
        const fault = `The call ${JSON.stringify(id)} to ${JSON.stringify(name)} has no result`;
        throw new PawlError('invalid_argument', `${fault}. Give it one with addToolCallResults().`);
      }),
    ]);
  }

  /** Gives a result to the latest call with its id that has none, and says whether there was one. */
  private place({ id, content, isError }: Answer): boolean {
    for (const { calls, results } of this.turns.toReversed()) {
      const at = calls.findIndex((call, position) => call.id === id && !results[position]);
      const call = calls[at];
      if (!call) continue;
      const fitted = fitText(content, resultBytesFor(calls.length, Number.POSITIVE_INFINITY));
      results[at] = { role: 'tool', callId: id, name: call.name, content: fitted, isError };
      return true;
    }
    return false;
  }
}
