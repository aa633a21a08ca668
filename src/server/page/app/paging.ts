export interface Pages<Item> {
  items: Item[];
  hasMore: boolean;
  requests: number;
}

/** Where the server cannot filter, a long stretch of pages can be empty. */
const MAX_REQUESTS_PER_PAGE = 5;

/** Reads from the start of a list until it has `count` pages with something on them. */
export async function readPages<Page extends { next?: string }, Item>(
  list: (after?: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  count: number,
): Promise<Pages<Item>> {
  const items: Item[] = [];
  let [filled, requests] = [0, 0];
  let next: string | undefined;
  do {
    const page = await list(next);
    items.push(...itemsOf(page));
    if (itemsOf(page).length > 0) filled++;
    requests++;
    next = page.next;
  } while (next !== undefined && filled < count && requests < count * MAX_REQUESTS_PER_PAGE);
  return { items, hasMore: next !== undefined, requests };
}
