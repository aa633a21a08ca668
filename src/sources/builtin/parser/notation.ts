/** Writes in plain text what a document says by its looks, so that 5 squared is not read as 52. */

export interface Script {
  mark: '^' | '_';
  text: string;
}

interface Fraction {
  over: string;
  under: string;
}

export type Term = string | Script | Fraction;

/** An element of an equation, in MathML or in Office's own markup. */
export interface MathNode {
  name: string;
  /** Office's `val` attribute. */
  value?: string;
  children: (MathNode | string)[];
}

const ATOM = /^(\d+(\.\d+)?|\p{L}|[^\p{L}\p{N}]|\([^()]*\))$/u;
/** Some text is raised by custom, and means the same on the line: "1st", a trade mark, a citation such as "[2]". */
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
function operand(text: string): string {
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

/** An equation on one line, as in "x^2+1/2". */
export function writeEquation(node: MathNode | string | undefined): string {
  return node === undefined ? '' : writeTerms(termsOf(node));
}

function termsOf(node: MathNode | string): Term[] {
  if (typeof node === 'string') return [node];
  return mathMlTerms(node) ?? officeTerms(node) ?? node.children.flatMap(termsOf);
}

/** MathML tells the parts of a structure by their order. */
function mathMlTerms({ name, children }: MathNode): Term[] | undefined {
  const part = (at: number): string => writeEquation(children[at]);
  switch (name) {
    case 'mfrac':
      return [{ over: part(0), under: part(1) }];
    case 'msup':
    case 'mover':
      return scripted(part(0), '', part(1));
    case 'msub':
    case 'munder':
      return scripted(part(0), part(1), '');
    case 'msubsup':
    case 'munderover':
      return scripted(part(0), part(1), part(2));
    case 'msqrt':
      return root(writeTerms(children.flatMap(termsOf)), '');
    case 'mroot':
      return root(part(0), part(1));
    case 'mfenced':
      return [`(${children.map(writeEquation).join(', ')})`];
    case 'mtable':
      return [children.map(writeEquation).join('; ')];
    case 'mtr':
      return [children.map(writeEquation).join(', ')];
    default:
      return undefined;
  }
}

/** Office tells the parts by their names, and keeps a structure's settings in a child such as `fPr`. */
function officeTerms(node: MathNode): Term[] | undefined {
  const parts = (name: string): string[] => childrenNamed(node, name).map(writeEquation);
  const part = (name: string): string => parts(name).join('');
  const setting = (name: string): string | undefined =>
    childrenNamed(node, `${node.name}Pr`).flatMap((settings) => childrenNamed(settings, name))[0]?.value;
  switch (node.name) {
    case 'f':
      if (setting('type') === 'noBar') return [`${part('num')}; ${part('den')}`];
      return [{ over: part('num'), under: part('den') }];
    case 'sSup':
    case 'sSub':
    case 'sSubSup':
      return scripted(part('e'), part('sub'), part('sup'));
    case 'sPre':
      return [' ', ...scripted('', part('sub'), part('sup')), part('e')];
    case 'limLow':
      return [part('e'), { mark: '_', text: part('lim') }];
    case 'limUpp':
      return [part('e'), { mark: '^', text: part('lim') }];
    case 'nary':
      return [...scripted(setting('chr') ?? '∫', part('sub'), part('sup')), ' ', part('e')];
    case 'rad':
      return root(part('e'), part('deg'));
    case 'func':
      return [part('fName'), ' ', operand(part('e'))];
    case 'd':
      return [(setting('begChr') ?? '(') + parts('e').join(setting('sepChr') ?? '|') + (setting('endChr') ?? ')')];
    case 'm':
      return [parts('mr').join('; ')];
    case 'mr':
      return [parts('e').join(', ')];
    case 'eqArr':
      return [parts('e').join('; ')];
    default:
      return undefined;
  }
}

function scripted(base: string, below: string, above: string): Term[] {
  // A name such as "log" needs no brackets.
  const terms: Term[] = [/^\p{L}+$/u.test(base) ? base : operand(base)];
  if (below !== '') terms.push({ mark: '_', text: below });
  if (above !== '') terms.push({ mark: '^', text: above });
  return terms;
}

function root(content: string, degree: string): Term[] {
  return [degree === '' ? `√(${content})` : `(${operand(content)}^(1/${operand(degree)}))`];
}

function childrenNamed({ children }: MathNode, name: string): MathNode[] {
  return children.filter((child): child is MathNode => typeof child !== 'string' && child.name === name);
}
