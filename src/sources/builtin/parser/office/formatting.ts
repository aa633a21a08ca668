/** Works out what an Office file says by its formatting and not in its text: scripts, strike-outs and lists' numbers. */
import type { Script } from '../notation.js';
import { linked, type Part } from './part.js';
import { all, type Element, first, isOn, prefixed, setting, treeOf } from './xml.js';

/** What a run's formatting adds to its meaning. */
export interface RunFormat {
  mark?: Script['mark'];
  isStruck?: boolean;
}

/** What Word works out from its styles and lists, and does not save with the text. */
export interface WordStyles {
  /** The number or bullet of the next paragraph, which has these properties. Each call counts the paragraph. */
  nextLabel(properties: Element): string;
  /** The properties that a run gets from a named style, and from those that it is based on, nearest first. */
  runProperties(styleId: string | undefined): Element[];
}

const MARKS = new Map<string | undefined, Script['mark']>([
  ['superscript', '^'],
  ['subscript', '_'],
]);

const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 };
const MAX_SPELLED = 3999;

const LIST_LEVELS = 9;
/** Styles that are based on each other in a circle would otherwise never end. */
const MAX_STYLE_DEPTH = 32;

/** `sources` are a run's own properties and then those of its styles. PPTX has attributes where the others nest. */
export function runFormatOf(...sources: (Element | undefined)[]): RunFormat {
  const sourceOf = (name: string): Element | undefined => sources.find((source) => first(source, name));
  const { baseline, strike = 'noStrike' } = sources[0]?.attributes ?? {};
  return {
    mark: MARKS.get(setting(sourceOf('vertAlign'), 'vertAlign')) ?? markOfBaseline(baseline),
    isStruck: strike !== 'noStrike' || ['strike', 'dstrike'].some((name) => isOn(sourceOf(name), name)),
  };
}

/** PPTX gives the height of a run above the line. */
function markOfBaseline(baseline = '0'): Script['mark'] | undefined {
  const height = Number.parseFloat(baseline);
  if (height > 0) return '^';
  return height < 0 ? '_' : undefined;
}

/** `style` is Word's or PowerPoint's name for it. One that is neither letters nor Roman is written in digits. */
function numeral(count: number, style = 'decimal'): string {
  if (style === 'none') return '';
  if (style === 'decimalZero') return String(count).padStart(2, '0');
  if (!(count >= 1 && count <= MAX_SPELLED) || !/Letter|alpha|roman/i.test(style)) return String(count);
  const text = /roman/i.test(style) ? roman(count) : letters(count);
  return /^upper|Uc/.test(style) ? text.toUpperCase() : text;
}

/** Counts the numbered paragraphs of one shape on a slide. */
export class ShapeList {
  /** For each open level, the style and start of its list, and the number that it has reached. */
  private levels: ({ list: string; count: number } | undefined)[] = [];

  /** The number of the next paragraph that has text, if it has one. */
  nextLabel(properties: Element | undefined): string {
    const depth = Math.min(Math.max(Number.parseInt(properties?.attributes.lvl ?? '', 10) || 0, 0), 8);
    const last = this.levels[depth];
    this.levels = this.levels.slice(0, depth);
    const { type, startAt = '1' } = first(properties, 'buAutoNum')?.attributes ?? {};
    if (type === undefined) return '';
    const list = type + startAt;
    const count = last?.list === list ? last.count + 1 : Number(startAt);
    this.levels[depth] = { list, count };
    const text = numeral(count, type);
    if (type.endsWith('ParenBoth')) return `(${text})`;
    return type.endsWith('ParenR') ? `${text})` : `${text}.`;
  }
}

function roman(count: number): string {
  const [digits = '', value = count] = Object.entries(ROMAN).find(([, least]) => least <= count) ?? [];
  return count > 0 ? digits + roman(count - value) : '';
}

/** After "z" come "aa" and "bb". */
function letters(count: number): string {
  return String.fromCharCode(97 + ((count - 1) % 26)).repeat(Math.ceil(count / 26));
}

export async function wordStyles(main: Part): Promise<WordStyles> {
  const styles = by('styleId', all(await treeOf(main.archive, linked(main, 'styles')[0]), 'style'));
  const lists = new Lists(await treeOf(main.archive, linked(main, 'numbering')[0]));

  function lineage(id: string | undefined): Element[] {
    const chain: Element[] = [];
    for (let style = styles.get(id); style && chain.length < MAX_STYLE_DEPTH; ) {
      chain.push(style);
      style = styles.get(setting(style, 'basedOn'));
    }
    return chain;
  }

  return {
    runProperties: (styleId) => lineage(styleId).flatMap((style) => all(style, 'rPr')),
    nextLabel(properties) {
      const styleId = setting(properties, 'pStyle');
      const sources = [properties, ...lineage(styleId).map((style) => first(style, 'pPr'))];
      const nearest = (name: string): string | undefined =>
        sources.map((source) => setting(source, 'numPr', name)).find((value) => value !== undefined);
      const isDeleted = first(properties, 'rPr', 'del') ?? first(properties, 'rPr', 'moveFrom');
      return isDeleted ? '' : lists.next(nearest('numId'), Number(nearest('ilvl') ?? 0));
    },
  };
}

/** Lists that share a definition count together, unless one says where it starts. */
class Lists {
  private readonly lists: Map<string | undefined, Element>;
  private readonly definitions: Map<string | undefined, Element>;
  private readonly definitionsByStyle: Map<string | undefined, Element>;
  /** For each definition, the number that each open level has reached. */
  private readonly counts = new Map<Element, number[]>();
  private readonly usedRestarts = new Set<Element>();

  constructor(numbering: Element | undefined) {
    const definitions = all(numbering, 'abstractNum');
    this.lists = by('numId', all(numbering, 'num'));
    this.definitions = by('abstractNumId', definitions);
    this.definitionsByStyle = new Map(definitions.map((one) => [setting(one, 'styleLink') ?? '', one]));
  }

  next(listId: string | undefined, depth: number): string {
    const list = this.lists.get(listId);
    const own = this.definitions.get(setting(list, 'abstractNumId'));
    const definition = this.definitionsByStyle.get(setting(own, 'numStyleLink')) ?? own;
    if (!definition || !Number.isInteger(depth) || depth < 0 || depth >= LIST_LEVELS) return '';
    const overrides = by('ilvl', all(list, 'lvlOverride'));
    const levels = by('ilvl', all(definition, 'lvl'));
    const levelAt = (at: number): Element | undefined => first(overrides.get(`${at}`), 'lvl') ?? levels.get(`${at}`);
    const restartAt = (at: number): Element | undefined => first(overrides.get(`${at}`), 'startOverride');
    const startAt = (at: number): number => Number(setting(restartAt(at)) ?? setting(levelAt(at), 'start') ?? 0);

    const before = this.counts.get(definition) ?? [];
    const restart = restartAt(depth);
    const last = restart && !this.usedRestarts.has(restart) ? undefined : before[depth];
    if (restart) this.usedRestarts.add(restart);
    const counts = Array.from({ length: depth }, (_, at) => before[at] ?? startAt(at));
    counts.push(last === undefined ? startAt(depth) : last + 1);
    // A deeper level starts again, unless it restarts only after levels above this one.
    for (const [at, count] of before.entries()) {
      if (at > depth && depth >= Number(setting(levelAt(at), 'lvlRestart') ?? at)) counts[at] = count;
    }
    this.counts.set(definition, counts);

    const level = levelAt(depth);
    // A bullet's own character belongs to a font of symbols, and means nothing without it.
    if (setting(level, 'numFmt') === 'bullet') return `${'  '.repeat(depth)}*`;
    return (setting(level, 'lvlText') ?? '').replace(/%([1-9])/g, (_, number: string) => {
      const at = Number(number) - 1;
      return numeral(counts[at] ?? startAt(at), isOn(level, 'isLgl') ? 'decimal' : setting(levelAt(at), 'numFmt'));
    });
  }
}

function by(key: string, elements: Element[]): Map<string | undefined, Element> {
  return new Map(elements.map((element) => [prefixed(element.attributes, key) ?? '', element]));
}
