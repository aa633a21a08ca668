import type { DomNode, FormatCallback } from 'html-to-text';
import { type MathNode, writeEquation } from './equation.js';
import { marksAround, type Script } from './notation.js';

/** The parser links each node to its neighbours, though the converter's types do not say so. */
type Linked = DomNode & { prev?: Linked | null; next?: Linked | null };

const MAX_EQUATION_DEPTH = 100;
/** An annotation repeats its equation in another notation. */
const NOT_SHOWN = new Set(['annotation', 'annotation-xml', 'mphantom']);

export const formatEquation: FormatCallback = (element, _walk, builder) => {
  builder.addInline(` ${writeEquation(toMathNode(element, 0))} `);
};

export const formatStruck: FormatCallback = (element, walk, builder) => {
  const mark = element.children.length > 0 ? '~~' : '';
  builder.addInline(mark);
  walk(element.children, builder);
  builder.addInline(mark);
};

export function scriptFormatter(mark: Script['mark']): FormatCallback {
  return (element, walk, builder) => {
    const [before, after] = marksOf(element, mark);
    builder.addInline(before);
    walk(element.children, builder);
    builder.addInline(after);
  };
}

function marksOf(element: Linked, mark: Script['mark']): [before: string, after: string] {
  const script = { mark, text: writeEquation(toMathNode(element, 0)) };
  const slash = mark === '^' ? element.next : element.prev;
  const isFraction = /^[/⁄∕]$/.test(slash?.data ?? '') && slash?.prev?.name === 'sup' && slash.next?.name === 'sub';
  const [before, after] = marksAround(script, textAfter(element));
  // The space parts a fraction from a whole number before it.
  if (isFraction) return [before.replace('^', ' ').replace('_', ''), after];
  const holdsScript = element.children.some(({ name }) => name === 'sup' || name === 'sub');
  return holdsScript ? [`${mark}(`, ')'] : [before, after];
}

function textAfter(element: Linked): string {
  let outer: Linked | null | undefined = element;
  while (outer && !outer.next) outer = outer.parent;
  let node: DomNode | null | undefined = outer?.next;
  while (node && /^(span|a|b|i|em|strong|font)$/.test(node.name ?? '')) node = node.children[0];
  return node?.data ?? '';
}

function toMathNode({ name = '', children }: DomNode, depth: number): MathNode {
  if (depth > MAX_EQUATION_DEPTH) return { name: '', children: ['[Nested too deeply to show.]'] };
  return {
    name,
    children: children.flatMap((child): MathNode['children'] => {
      // White space between elements would count as a part of the structure.
      if (child.type === 'text') return child.data?.trim() ? [child.data] : [];
      return child.type === 'tag' && !NOT_SHOWN.has(child.name ?? '') ? [toMathNode(child, depth + 1)] : [];
    }),
  };
}
