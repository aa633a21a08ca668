/** Tells a reply's answer from the reasoning that a server has left before it, in the same text. */
import type { Fragment } from './formats/format.js';
import { REASONING_TAGS, type ReasoningTags } from './meanings.js';
import type { ModelReply } from './model.js';

type Reading = Pick<ModelReply, 'text' | 'calls' | 'stop'>;

interface Split {
  /** What follows the blocks that have closed. */
  rest: string;
  /** The tags of a block that `rest` opens, and does not close. */
  unclosed?: ReasoningTags;
}

/** After a tag, this is a sentence that goes on about the tag. */
const SENTENCE_GOES_ON = /^( \p{Ll}|[.,;:)，。、；：）])/u;

/** A model that loops on its tags would have all its text read again for each. Past this, the text waits for the reply. */
const MAX_READINGS = 200;

export function tagsOf(model: string): ReasoningTags[] {
  return REASONING_TAGS.filter(({ models }) => models?.test(model) ?? true);
}

/** The reply with its answer alone as its text. One that ends inside its reasoning has no answer, and is truncated. */
export function withoutReasoning<Reply extends Reading>(reply: Reply, tags = REASONING_TAGS): Reply {
  const hasCalls = reply.calls.length > 0;
  const { rest, unclosed } = afterBlocks(afterUnopened(reply.text, hasCalls) ?? reply.text, tags);
  if (!unclosed) return { ...reply, text: rest };
  if (hasCalls || reply.stop !== 'done') return { ...reply, text: '' };
  // A reply may begin by naming the tag, and Kimi opens its answer with a stray one. Neither breaks the line after it.
  const isMention = /^[ .,:]/.test(rest.trimStart().slice(unclosed.open.length));
  return isMention ? { ...reply, text: rest } : { ...reply, text: '', stop: 'truncated' };
}

/** Only a block that begins the text is reasoning. Anywhere else, its tags are quoted. */
function afterBlocks(text: string, tags: readonly ReasoningTags[]): Split {
  for (let rest = text; ; ) {
    const start = rest.trimStart();
    const block = tags.find(({ open }) => start.startsWith(open));
    if (!block) return { rest };
    const end = findClose(start, block.close);
    if (end < 0) return { rest, unclosed: block };
    const [inside, after] = [start.slice(block.open.length, end), start.slice(end + block.close.length)];
    const namesBothTags = /^( .{0,60}|\.{3}|…)$/.test(inside) && SENTENCE_GOES_ON.test(after);
    if (namesBothTags) return { rest };
    rest = after.trimStart();
  }
}

/** Where a closing tag first stands outside inline code. */
function findClose(text: string, close: string): number {
  let at = text.indexOf(close);
  while (at > 0 && text[at - 1] === '`' && text[at - 2] !== '`' && text[at + close.length] === '`') {
    at = text.indexOf(close, at + 1);
  }
  return at;
}

/** What follows reasoning whose opening tag was in the prompt, if the text has such reasoning. */
export function afterUnopened(text: string, hasCalls: boolean): string | undefined {
  for (const { open, close, mayOpenInPrompt } of REASONING_TAGS) {
    const end = mayOpenInPrompt ? findClose(text, close) : -1;
    if (end < 0) continue;
    const [before, after] = [text.slice(0, end), text.slice(end + close.length)];
    const leadsNowhere = after.trim() === '' && !hasCalls;
    if (!leadsNowhere && !before.trimStart().startsWith(open) && !isQuoted(before, after, open))
      return after.trimStart();
  }
  return undefined;
}

/** What follows the last closing tag in this text, if it has one. */
export function afterLastClose(text: string): string | undefined {
  const ends = REASONING_TAGS.flatMap(({ close }) =>
    text.includes(close) ? text.lastIndexOf(close) + close.length : [],
  );
  return ends.length > 0 ? text.slice(Math.max(...ends)) : undefined;
}

/** Whether a closing tag between these two texts is part of a sentence, a list, a table, code or a JSON string. */
function isQuoted(before: string, after: string, open: string): boolean {
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isOdd = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
  const isInString = isOdd(line.replace(/\\./g, ''), /"/g);
  // Reasoning about an answer's format speaks of fences in the middle of its sentences, and those open nothing.
  const fences = before.split('\n').filter((each) => isOdd(each, /```/g) && /^\s*```|```\w*\s*$/.test(each));
  const isInCode = fences.length % 2 === 1 || isOdd(line.replaceAll('```', ''), /`/g);
  const isInMarkup = /^\s*([-*>]|\d+\.|(\|.*)?\|) $/.test(line) || (line.endsWith('**') && isOdd(line, /\*\*/g));
  const isInSentence = /[\p{L}\p{N},:] ['‘“(]?$/u.test(line.slice(-4)) && !/^\s*([{[]|```)/.test(after);
  return before.includes(open) || isInString || isInCode || isInMarkup || isInSentence || SENTENCE_GOES_ON.test(after);
}

/** The part of a streamed reply that may be shown so far. It only grows. */
export class LiveAnswer {
  shown = '';
  /** The text that is not yet known to be reasoning or answer. */
  private held = '';
  /** The closing tags that would end the reasoning under way, and the text in which one may have begun. */
  private awaited: string[] = [];
  private tail = '';
  private readings = 0;

  /** With `opensInPrompt`, text is held until a closing tag, unless the server sends the reasoning apart from it. */
  constructor(
    private readonly tags: readonly ReasoningTags[],
    private opensInPrompt: boolean,
  ) {
    if (opensInPrompt) this.awaited = tags.flatMap(({ close, mayOpenInPrompt }) => (mayOpenInPrompt ? close : []));
  }

  add({ text = '', reasoning }: Fragment): void {
    if (reasoning && this.opensInPrompt) [this.opensInPrompt, this.awaited] = [false, []];
    if (this.shown) {
      this.shown += text;
      return;
    }
    this.held += text;
    const recent = this.tail + text;
    // Reading all that is held for each fragment would take time in the square of the reasoning's length.
    this.tail = recent.slice(1 - Math.max(2, ...this.awaited.map(({ length }) => length)));
    const mayHaveChanged = this.awaited.length === 0 || this.awaited.some((close) => recent.includes(close));
    if (mayHaveChanged && text.trim() !== '' && this.readings++ < MAX_READINGS) this.release();
  }

  private release(): void {
    const opened = this.opensInPrompt ? afterUnopened(this.held, true) : undefined;
    const { rest, unclosed } = afterBlocks(opened ?? this.held, this.tags);
    if (this.opensInPrompt && !unclosed && rest === this.held) return;
    this.awaited = unclosed ? [unclosed.close] : [];
    const start = rest.trimStart();
    if (!unclosed && !this.tags.some(({ open }) => open.startsWith(start))) this.shown = rest;
  }
}
