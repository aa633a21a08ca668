import { stemmer } from 'stemmer';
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

/** The stems of the words that matter, whether the text is prose or a name such as `getUserById`. */
export function termsOf(text: string): string[] {
  const spaced = text
    .replace(/https?:\/\/\S+/g, ' ')
    .replace(/\b(re)-/gi, '$1')
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, ' ');
  const plain = rewrites.reduce((rest, [from, to]) => rest.replace(from, to), spaced.toLowerCase());
  return (plain.match(WORD) ?? []).filter((word) => !stopWords.has(word)).map((word) => stemmer(word));
}

/** The other terms that one may stand for. */
export function meaningsOf(term: string): string[] {
  return (meanings.get(term) ?? []).filter((other) => other !== term);
}
