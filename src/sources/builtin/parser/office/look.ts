import type { Script } from '../notation.js';
import { type Element, first, isOn, setting } from './xml.js';

/** What a run's formatting adds to its meaning. */
export interface Look {
  mark?: Script['mark'];
  isStruck?: boolean;
}

const MARKS = new Map<string | undefined, Script['mark']>([
  ['superscript', '^'],
  ['subscript', '_'],
]);

/** `sources` are a run's own properties and then those of its styles. PPTX has attributes where the others nest. */
export function lookOf(...sources: (Element | undefined)[]): Look {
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
