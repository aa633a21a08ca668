import { createHash } from 'node:crypto';

export type Random = ReturnType<typeof seeded>;

/** A stream of choices that depends only on its name, so that drawing from one stream never disturbs another. */
export function seeded(...name: (string | number)[]) {
  let draws = 0;
  const fraction = () => createHash('sha256').update(`${name}:${draws++}`).digest().readUInt32BE() / 2 ** 32;
  /** Both ends are included. */
  const between = (min: number, max: number) => min + Math.floor(fraction() * (max - min + 1));
  return {
    between,
    chance: (probability: number) => fraction() < probability,
    pick: <T>(items: readonly T[]): T => items[between(0, items.length - 1)],
    shuffle: <T>(items: readonly T[]): T[] =>
      items
        .map((item) => ({ item, rank: fraction() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}
