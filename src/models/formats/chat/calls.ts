import type { Json } from '../../../json/values.js';
import { joinArguments, type SentCall } from '../repeats.js';

export interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: Json };
  extra_content?: Json;
}

interface Draft {
  id: string;
  index?: number;
  name: string;
  fragments: string[];
  progress: Progress;
  extra_content?: Json;
}

/** How far a call's arguments have come. It is kept up as they arrive, since parsing them each time would be slow. */
class Progress {
  hasBegun = false;
  private depth = 0;
  private isInString = false;
  private isEscaped = false;

  get isComplete(): boolean {
    return this.hasBegun && this.depth === 0 && !this.isInString;
  }

  add(text: string): void {
    this.hasBegun ||= text.trim() !== '';
    for (const character of text) {
      if (this.isEscaped) this.isEscaped = false;
      else if (character === '\\') this.isEscaped = true;
      else if (character === '"') this.isInString = !this.isInString;
      else if (!this.isInString) this.depth += Number(character === '{') - Number(character === '}');
    }
  }
}

/** One entry of a chunk's `tool_calls`, with `''` for each text that it lacks. */
type Piece = Pick<Draft, 'id' | 'index' | 'name'> & { text: string };

/**
 * Sorts a Chat Completions stream's fragments into calls. No one field can be trusted for that: Gemini may omit `index`,
 * Ollama may give every call the same one, and others repeat the id and name, or change the id, on each fragment.
 */
export class ChatCalls {
  private readonly drafts: Draft[] = [];
  private readonly latestById = new Map<string, Draft>();
  private readonly latestByIndex = new Map<number | undefined, Draft>();

  take(delta: CallDelta, text: string): void {
    const piece = { id: delta.id ?? '', index: delta.index ?? undefined, name: delta.function?.name ?? '', text };
    const { id, index, name } = piece;
    let draft = this.find(piece);
    if (draft === undefined || startsAnotherCall(piece, draft)) {
      draft = { id, index, name, fragments: [], progress: new Progress() };
      this.drafts.push(draft);
    }
    draft.id ||= id;
    draft.name = name.startsWith(draft.name) ? name : draft.name + name;
    draft.fragments.push(text);
    draft.progress.add(text);
    if (delta.extra_content) draft.extra_content = delta.extra_content;
    if (id) this.latestById.set(id, draft);
    this.latestByIndex.set(index, draft);
  }

  /** The calls, repeats included. An entry with no id, name or arguments is padding. */
  finish(): (SentCall & Pick<Draft, 'id' | 'extra_content'>)[] {
    const drafts = this.drafts.filter(({ id, name, progress }) => id || name || progress.hasBegun);
    return drafts.map(({ fragments, progress: _, ...call }) => ({ ...call, text: joinArguments(fragments) }));
  }

  private find({ id, index, name }: Piece): Draft | undefined {
    const [ofId, ofIndex, latest] = [this.latestById.get(id), this.latestByIndex.get(index), this.drafts.at(-1)];
    if (index === undefined) return ofId ?? latest;
    if (ofIndex) return ofId?.index === index ? ofId : ofIndex;
    // A new index with no name goes on with a call, as some gateways number the fragments and not the calls.
    return name ? undefined : (ofId ?? (id || !latest || latest.progress.isComplete ? undefined : latest));
  }
}

function startsAnotherCall({ id, index, name, text }: Piece, draft: Draft): boolean {
  if (!name || !draft.name) return false;
  const { hasBegun, isComplete } = draft.progress;
  const first = text.trimStart().at(0);
  const hasOtherId = id !== '' && draft.id !== '' && id !== draft.id;
  // A name can come in fragments too, but only before the arguments.
  if (name !== draft.name) return hasOtherId || hasBegun || (index === undefined && !id);
  if (hasOtherId) {
    const goesOn = index !== undefined && first !== undefined && (first !== '{' || !hasBegun);
    return !goesOn || isComplete;
  }
  // An entry with no arguments may be a head that is sent again, which only an id or an index would show.
  const mayOpen = first === '{' || (first === undefined && (id !== '' || index !== undefined));
  return mayOpen && isComplete;
}
