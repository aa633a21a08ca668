import type { Json } from '../../core/json.js';
import type { StopReason } from '../../core/messages.js';
import { Failure } from '../../models/http/failure.js';
import { argumentText, parseCall } from '../../models/wire/arguments.js';
import { withOwnParameters } from '../../models/wire/parameters.js';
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

/** The endings that say that the model tried to make a call, and botched it. */
const BROKEN_ENDING = /MALFORMED|TOOL_CALL/;

export class GeminiReader implements Reader {
  private ending = '';
  private readonly parts: Part[] = [];

  constructor(private readonly audience: Audience) {}

  get ended(): boolean {
    return this.ending !== '';
  }

  take({ candidates, promptFeedback }: Chunk): void {
    const { content, finishReason } = candidates?.[0] ?? {};
    this.ending = promptFeedback?.blockReason || finishReason || this.ending;
    // A stream often closes with empty text, which a request may not hold unless it carries a signature.
    for (const part of content?.parts ?? []) if (part.text !== '' || part.thoughtSignature) this.parts.push(part);
  }

  finish(): Reading {
    if (BROKEN_ENDING.test(this.ending))
      throw new Failure('model_unavailable', `its reply ended with "${this.ending}"`);
    const { names, tools, author } = this.audience;
    const calls = this.parts.flatMap((part) => part.functionCall || []);
    if (calls.some((call) => call.willContinue)) {
      throw new Failure('model_rejected', 'its arguments came in pieces; turn off "streamFunctionCallArguments"');
    }
    return {
      text: this.parts.map(({ text = '', thought }) => (thought ? '' : text)).join(''),
      calls: calls.map(({ name = '', args }) =>
        withOwnParameters(parseCall(names.fromWire(name), argumentText(args)), tools),
      ),
      stop: this.stopReason(),
      native: { author, data: this.parts },
    };
  }

  /** Every other ending names a filter that stopped the reply. */
  private stopReason(): StopReason {
    if (this.ending === 'STOP') return 'done';
    return this.ending === 'MAX_TOKENS' ? 'truncated' : 'refused';
  }
}
