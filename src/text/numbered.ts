/** The stem, or else the first of `stem_2`, `stem_3` and so on that is free. */
export function numbered(stem: string, taken: { has(name: string): boolean }): string {
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
  return name;
}
