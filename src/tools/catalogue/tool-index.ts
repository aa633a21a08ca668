/** Finds tools by words. It is loaded on the first search, as most agents never make one. */
import { setImmediate } from 'node:timers/promises';
import { stemmer } from 'stemmer';
import { asList, schemasIn } from '../../json/schema.js';
import { isObject } from '../../json/values.js';
import type { Tool } from '../tool.js';
import { MEANINGS, REWRITES, STOP_WORDS } from './vocabulary.js';

/** Chinese and Japanese leave no spaces between words, so each of their characters counts as one. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+/gu;

const stopWords = new Set(STOP_WORDS.split(' '));
const rewrites = Object.entries(REWRITES).map(
  ([from, to]) => [new RegExp(`(?<![a-z])(?:${from})(?![a-z])`, 'g'), to] as const,
);
const meanings = new Map<string, string[]>();
for (const [words, meant] of Object.entries(MEANINGS)) {
  for (const term of termsOf(words)) meanings.set(term, [...(meanings.get(term) ?? []), ...termsOf(meant)]);
}

/** How much a word counts in each part of a tool. These, like the other numbers here, were tuned on GitHub's API. */
const WEIGHTS = { name: 2, title: 2, text: 0.6, arguments: 1.5, route: 2 };
type Part = keyof typeof WEIGHTS;
type Parts = Record<Part, string[]>;
const PARTS = Object.keys(WEIGHTS) as Part[];

/** Beyond this, a description mostly speaks of other tools. */
const TEXT_LENGTH = 400;
/** BM25's `k` and `b`. */
const SATURATION = 1.5;
const LENGTH_EFFECT = 0.5;
const SYNONYM_WEIGHT = 0.8;
const OUTDATED = termsOf('legacy deprecated');

/** Ranks tools by BM25F, and then favours those whose title says what was asked and little else. */
export class ToolIndex {
  /** For each term, its weighted count in each tool that has it. */
  private readonly counts = new Map<string, Map<number, number>>();

  /** Indexing takes about a second for a thousand tools, so it lets the worker's heartbeats through. */
  static async of(tools: readonly Tool[]): Promise<ToolIndex> {
    const entries: Parts[] = [];
    for (const tool of tools) if (entries.push(partsOf(tool)) % 50 === 0) await setImmediate();
    return new ToolIndex(entries);
  }

  private constructor(private readonly entries: Parts[]) {
    for (const part of PARTS) {
      const meanLength = this.entries.reduce((sum, entry) => sum + entry[part].length, 0) / entries.length;
      for (const [place, { [part]: terms }] of this.entries.entries()) {
        const weight = WEIGHTS[part] / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * terms.length) / meanLength);
        for (const term of terms) {
          const counts = this.counts.get(term) ?? new Map<number, number>();
          this.counts.set(term, counts.set(place, (counts.get(place) ?? 0) + weight));
        }
      }
    }
  }

  /** The places of the tools that match, best first. */
  search(query: string): number[] {
    const wanted = [...new Set(termsOf(query))].map((term) => [term, ...meaningsOf(term)]);
    const scores = new Map<number, number>();
    for (const choices of wanted) {
      for (const [place, score] of this.scoreBest(choices)) scores.set(place, (scores.get(place) ?? 0) + score);
    }
    const asked = new Set(wanted.flat());
    return [...scores]
      .map(([place, score]) => ({ place, score: score * this.favour(this.entries[place] as Parts, asked, wanted[0]) }))
      .sort((a, b) => b.score - a.score || a.place - b.place)
      .map(({ place }) => place);
  }

  /** A word of the query counts once in each tool: as itself, or as the best of what it may stand for. */
  private scoreBest(choices: string[]): Map<number, number> {
    const best = new Map<number, number>();
    for (const [at, term] of choices.entries()) {
      const worth = this.rarity(term) ** 0.8 * (at === 0 ? 1 : SYNONYM_WEIGHT);
      for (const [place, count] of this.counts.get(term) ?? []) {
        best.set(place, Math.max(best.get(place) ?? 0, (worth * count) / (SATURATION + count)));
      }
    }
    return best;
  }

  private favour({ title, route }: Parts, asked: Set<string>, verbs: string[] = []): number {
    const worthOf = (terms: string[]): number => terms.reduce((sum, term) => sum + this.rarity(term), 0);
    const covered = worthOf(title.filter((term) => asked.has(term))) / (worthOf(title) || 1);
    const verb = verbs.includes(title[0] ?? '') ? 1.25 : 1;
    const age = title.some((term) => OUTDATED.includes(term)) ? 0.7 : 1;
    // Of two routes that match alike, the shorter is the more general. A tool with none counts as a short one.
    return ((1 + 1.3 * covered) * verb * age) / (route.length || 4) ** 0.1;
  }

  private rarity(term: string): number {
    const having = this.counts.get(term)?.size ?? 0;
    return Math.log(1 + (this.entries.length - having + 0.5) / (having + 0.5));
  }
}

function partsOf(tool: Tool): Parts {
  const [title = '', ...lines] = tool.description.trim().split('\n');
  // The description of an OpenAPI operation ends with its method and path.
  const route = /^[A-Z]+ \//.test(lines.at(-1) ?? '') ? lines.pop() : '';
  return {
    name: termsOf(tool.name),
    title: termsOf(title.slice(0, TEXT_LENGTH)),
    text: termsOf(lines.join('\n').slice(0, TEXT_LENGTH)),
    arguments: [...new Set(termsOf(argumentWords(tool).join(' ')))],
    route: termsOf(route ?? ''),
  };
}

/** The names of the arguments, and the values that they can take. */
function argumentWords(tool: Tool): string[] {
  try {
    return [...schemasIn(tool.internals.outline?.() ?? tool.schema)].flatMap(({ properties, enum: values }) => [
      ...Object.keys(isObject(properties) ? properties : {}),
      ...asList(values).filter((value) => typeof value === 'string'),
    ]);
  } catch {
    // Whoever finds the tool is told that its schema is unusable.
    return [];
  }
}

/** The stems of the words that matter, whether the text is prose or a name such as `getUserById`. */
function termsOf(text: string): string[] {
  const spaced = text
    .replace(/https?:\/\/\S+/g, ' ')
    .replace(/\b(re)-/gi, '$1')
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ');
  const plain = rewrites.reduce((rest, [from, to]) => rest.replace(from, to), spaced.toLowerCase());
  return (plain.match(WORD) ?? []).filter((word) => !stopWords.has(word)).map((word) => stemmer(word));
}

/** The other terms that one may stand for. */
function meaningsOf(term: string): string[] {
  return (meanings.get(term) ?? []).filter((other) => other !== term);
}
