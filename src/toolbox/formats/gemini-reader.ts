import type { Json } from '../../json/values.js';
import { Failure, readEnding } from '../../models/http/failure.js';
import { argumentText, parseCall } from '../../models/wire/arguments.js';
import { withOwnParameters } from '../../models/wire/parameters.js';
import { withoutRepeats } from '../../models/wire/repeats.js';
import type { Audience, Reader, Reading } from './format.js';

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

export class GeminiReader implements Reader {
  private ending = '';
  private readonly parts: Part[] = [];

  constructor(private readonly audience: Audience) {}

  get ended(): boolean {
    return this.ending !== '';
  }

  take({ candidates, promptFeedback }: Chunk): undefined {
    const { content, finishReason } = candidates?.[0] ?? {};
    this.ending = promptFeedback?.blockReason || finishReason || this.ending;
    // A stream often closes with empty text, which a request may not hold unless it carries a signature.
    for (const part of content?.parts ?? []) if (part.text !== '' || part.thoughtSignature) this.parts.push(part);
  }

  finish(): Reading {
    // Each of Gemini's other endings names a filter that stopped the reply.
    const { stop } = readEnding(this.ending, 'refused');
    const { names, tools, author } = this.audience;
    if (this.parts.some((part) => part.functionCall?.willContinue)) {
      throw new Failure('model_rejected', 'its arguments came in pieces; turn off "streamFunctionCallArguments"');
    }
    const parts = withoutRepeats(this.parts, this.audience, ({ functionCall: call }) =>
      call ? { id: call.id, name: call.name ?? '', text: argumentText(call.args) } : undefined,
    );
    const calls = parts.flatMap((part) => part.functionCall || []);
    return {
      text: parts.map(({ text = '', thought }) => (thought ? '' : text)).join(''),
      calls: calls.map(({ name = '', args }) =>
        withOwnParameters(parseCall(names.fromWire(name), argumentText(args)), tools),
      ),
      stop,
      native: { author, data: parts },
    };
  }
}
