/** Shows text that a model, a tool or a user wrote. None of it is ever read as markup. */
import type { VNode } from 'preact';

/** Characters that have no shape of their own or pass for a space, apart from the plain space and the line feed. */
const UNSEEN = /(?:(?![ \n])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC])+/u;
/** The Cyrillic and Greek letters that pass for Latin ones. */
const LOOK_ALIKE = '[аеорсухіјѕԁһԛԝӏАВЕКМНОРСТХУІЈЅονρΑΒΕΖΗΙΚΜΝΟΡΤΥΧ]';
/** Look-alike letters are marked only where they touch a Latin letter, so that Russian and Greek words read as they are. */
const DISGUISED = new RegExp(
  `(${UNSEEN.source}|(?<=\\p{sc=Latin})${LOOK_ALIKE}+|(?<!${LOOK_ALIKE})${LOOK_ALIKE}+(?=\\p{sc=Latin}))`,
  'u',
);
/** Characters that can reorder or hide words. The joiners that emoji and many scripts need are left alone. */
const MISLEADING = /((?:(?![\t\r\n])[\p{Cc}\p{Bidi_Control}])+)/u;

export function hasDisguised(text: string): boolean {
  return DISGUISED.test(text);
}

/** Shows a name or an argument, where every character counts, with disguised characters marked. */
export function Exact({ text }: { text: string }): VNode {
  return marked(text, DISGUISED);
}

/** Shows sentences, with only the characters marked that can reorder or hide words. */
export function Prose({ text }: { text: string }): VNode {
  return marked(text, MISLEADING);
}

function marked(text: string, pattern: RegExp): VNode {
  const parts = text.split(pattern).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <mark key={index} title="Characters that would otherwise be invisible, or pass for others">
        {[...part].map(toCodePoint).join(' ')}
      </mark>
    ),
  );
  return <bdi>{parts}</bdi>;
}

function toCodePoint(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
}
