import type { Json } from '../../../json/values.js';
import { argumentText, parseToolCall } from '../../arguments.js';
import { Failure, readEnding } from '../../failure.js';
import { withOwnParameters } from '../../schema/parameter-names.js';
import type { FormatContext, ParsedReply, ReplyReader } from '../format.js';
import { withoutRepeats } from '../repeats.js';

/** A part of a reply, with any other fields that it came with. */
export type Part = {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { id?: string; name?: string; args?: Json; willContinue?: boolean };
};

interface Chunk {
  candidates?: { content?: { parts?: Part[] }; finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
}

export class GeminiReader implements ReplyReader {
  private ending = '';
  private readonly parts: Part[] = [];

  constructor(private readonly context: FormatContext) {}

  get ended(): boolean {
    return this.ending !== '';
  }

  take({ candidates, promptFeedback }: Chunk): undefined {
    const { content, finishReason } = candidates?.[0] ?? {};
    this.ending = promptFeedback?.blockReason || finishReason || this.ending;
    // A stream often closes with empty text, which a request may not hold unless it carries a signature.
    for (const part of content?.parts ?? []) if (part.text !== '' || part.thoughtSignature) this.parts.push(part);
  }

  finish(): ParsedReply {
    // Each of Gemini's other endings names a filter that stopped the reply.
    const { stop } = readEnding(this.ending, 'refused');
    const { names, tools } = this.context;
    if (this.parts.some((part) => part.functionCall?.willContinue)) {
      throw new Failure('model_rejected', 'its arguments came in pieces; turn off "streamFunctionCallArguments"');
    }
    const parts = withoutRepeats(this.parts, this.context, ({ functionCall: call }) =>
      call ? { id: call.id, name: call.name ?? '', text: argumentText(call.args) } : undefined,
    );
    const calls = parts.flatMap((part) => part.functionCall || []);
    return {
      text: parts.map(({ text = '', thought }) => (thought ? '' : text)).join(''),
      calls: calls.map(({ name = '', args }) =>
        withOwnParameters(parseToolCall(names.fromWire(name), argumentText(args)), tools),
      ),
      stop,
      native: parts,
    };
  }
}
