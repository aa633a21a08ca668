/** Writes in plain text what a document says by its looks, so that 5 squared is not read as 52. */

export interface Script {
  mark: '^' | '_';
  text: string;
}

export interface Fraction {
  over: string;
  under: string;
}

export type Term = string | Script | Fraction;

const ATOM = /^(\d+(\.\d+)?|\p{L}|[^\p{L}\p{N}]|\([^()]*\))$/u;
/** These are raised by custom, and mean the same on the line: "1st", a trade mark, a citation such as "[2]". */
const ORNAMENT = /^(st|nd|rd|th|[®™©°*†‡]+|\[[^[\]]*\])$/;

/** Marks text that is crossed out, as Markdown does, so that an old price is not taken for the price. */
export function struck(text: string): string {
  const core = text.trim();
  return core === '' ? text : text.replace(core, () => `~~${core}~~`);
}

/** Stands for a picture that its author has described. */
export function picture(description: string): string {
  return `[Picture: ${description.trim().replace(/\s+/g, ' ')}]`;
}

/** The text as one operand: in brackets, unless it is a single number or symbol. */
export function operand(text: string): string {
  const core = text.trim();
  return core === '' || ATOM.test(core) ? core : `(${core})`;
}

/** What goes before and after a script. `following` is the text that comes next. */
export function marksAround({ mark, text }: Script, following: string): [before: string, after: string] {
  const core = text.trim();
  if (core === '' || (mark === '^' && ORNAMENT.test(core))) return ['', ''];
  const wouldMerge = !/\s/.test(text.at(-1) ?? '') && /^\.?\d/.test(following);
  return ATOM.test(core) && !wouldMerge ? [mark, ''] : [`${mark}(`, ')'];
}

export function writeScript(script: Script, following: string): string {
  const [before, after] = marksAround(script, following);
  const { text } = script;
  return before === '' ? text : before + text.trim() + after + text.slice(text.trimEnd().length);
}

/** A fraction is often typed as a raised number, a slash and a lowered number, which is no power. */
export function mendFractions(text: string): string {
  return text.replace(/ ?\^(\d+)[/⁄∕]_(\d+)/g, ' $1/$2');
}

/** Terms that stand side by side, with brackets wherever one could be taken for a part of its neighbour. */
export function writeTerms(given: readonly Term[]): string {
  const terms = given.filter((term) => term !== '');
  const pieces: string[] = [];
  for (const [at, term] of terms.entries()) {
    const following = startOf(terms[at + 1]);
    if (typeof term === 'string') pieces.push(term);
    else if ('mark' in term) pieces.push(writeScript(term, following));
    else pieces.push(writeFraction(term, pieces.at(-1)?.slice(-1) ?? '', following));
  }
  return pieces.join('');
}

function startOf(term: Term = ''): string {
  if (typeof term === 'string') return term;
  return 'mark' in term ? term.mark : '(';
}

function writeFraction({ over, under }: Fraction, preceding: string, following: string): string {
  const text = `${operand(over)}/${operand(under)}`;
  if (/^[\p{L}\p{N}(^_!√]/u.test(following)) return `(${text})`;
  const isMixedNumber = /\d/.test(preceding) && /^\d+\/\d+$/.test(text);
  if (isMixedNumber) return ` ${text}`;
  return /[\p{L}\p{N})/÷]/u.test(preceding) ? `(${text})` : text;
}
