import { calling } from '../support/harness.js';

/** The highest page that a conversation mentions, in a result or in a summary. */
export function lastPage(text: string): number {
  return Math.max(0, ...[...text.matchAll(/page (\d+)/g)].map(([, page]) => Number(page)));
}

/** Replies as a model that reads pages one by one. It keeps no state, so it loses its place if Pawl does. */
export function readingPages(total: number, text: string, isSummary: boolean) {
  const page = lastPage(text);
  if (isSummary) return { text: `Read up to page ${page}.` };
  return page < total ? { thinking: `After ${page}.`, ...calling(['read', { n: page + 1 }]) } : { text: 'All read.' };
}

export const pagesScript =
  (total: number) =>
  ({ messages, tools }) =>
    readingPages(
      total,
      messages.map(({ content }) => content.slice(0, tools.length ? 200 : undefined)).join(),
      tools.length === 0,
    );

export const pageOf =
  (length: number) =>
  ({ n }) =>
    `page ${n} `.padEnd(length, '.');
export const numbers = (count: number) => Array.from({ length: count }, (_, n) => n + 1);
