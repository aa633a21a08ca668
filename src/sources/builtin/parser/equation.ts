import { operand, type Term, writeTerms } from './notation.js';

/** An element of an equation, in MathML or in Office's own markup. */
export interface MathNode {
  name: string;
  /** Office's `val` attribute. */
  value?: string;
  children: (MathNode | string)[];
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

/** Office tells them by their names, and keeps a structure's settings in a child such as `fPr`. */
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
