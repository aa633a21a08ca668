import type { Json } from '../../../json/values.js';
import { argumentText, parseToolCall } from '../../arguments.js';
import { readEnding } from '../../failure.js';
import type { FormatContext, ParsedReply, ReplyReader } from '../format.js';
import { joinArguments, withoutRepeats } from '../repeats.js';

/** A content block, with any other fields that it came with. */
export type Block = {
  text?: string;
  toolUse?: { toolUseId?: string; name?: string; input?: Json };
  reasoningContent?: { reasoningText?: { text: string; signature?: string }; redactedContent?: Json };
};

interface Event {
  contentBlockStart?: { contentBlockIndex: number; start?: Block };
  contentBlockDelta?: { contentBlockIndex: number; delta?: Delta };
  messageStop?: { stopReason?: string };
}

interface Delta {
  text?: string;
  toolUse?: { input?: string };
  reasoningContent?: { text?: string; signature?: string; redactedContent?: Json };
}

export class ConverseReader implements ReplyReader {
  ended = false;
  private ending = '';
  /** Only a call's block has an event that opens it. */
  private readonly blocks = new Map<number, Block>();

  constructor(private readonly context: FormatContext) {}

  take({ contentBlockStart, contentBlockDelta, messageStop }: Event): undefined {
    if (contentBlockStart) this.blocks.set(contentBlockStart.contentBlockIndex, contentBlockStart.start ?? {});
    if (contentBlockDelta) {
      const { contentBlockIndex, delta = {} } = contentBlockDelta;
      this.blocks.set(contentBlockIndex, extended(this.blocks.get(contentBlockIndex) ?? {}, delta));
    }
    if (messageStop) {
      this.ending = messageStop.stopReason ?? '';
      this.ended = true;
    }
  }

  finish(): ParsedReply {
    const { stop } = readEnding(this.ending);
    const { names } = this.context;
    const sent = [...this.blocks.values()].filter((block) => Object.keys(block).length > 0);
    const blocks = withoutRepeats(sent, this.context, ({ toolUse }) =>
      toolUse ? { id: toolUse.toolUseId, name: toolUse.name ?? '', text: textOf(toolUse.input) } : undefined,
    );
    const uses = blocks.flatMap((block) => block.toolUse || []);
    return {
      text: blocks.map((block) => block.text ?? '').join(''),
      calls: uses.map(({ name = '', input }) => parseToolCall(names.fromWire(name), textOf(input))),
      stop,
      native: blocks,
    };
  }
}

function textOf(input: Json | undefined): string {
  return joinArguments([argumentText(input)]);
}

function extended(block: Block, { text, toolUse, reasoningContent }: Delta): Block {
  if (text !== undefined) return { text: (block.text ?? '') + text };
  if (toolUse) return { toolUse: { ...block.toolUse, input: `${block.toolUse?.input ?? ''}${toolUse.input ?? ''}` } };
  if (!reasoningContent) return block;
  if (reasoningContent.redactedContent) return { reasoningContent };
  const before = block.reasoningContent?.reasoningText;
  const signature = (before?.signature ?? '') + (reasoningContent.signature ?? '');
  const reasoningText = { text: (before?.text ?? '') + (reasoningContent.text ?? ''), ...(signature && { signature }) };
  return { reasoningContent: { reasoningText } };
}
