import { connector } from '../../../src/index.js';

/** A connector whose listing the test changes at will. Each operation is a name, or a name with any of its fields. */
export function fakeConnector(name: string, operations, { isPersonal = false, ...options } = {}) {
  const state = { calls: [], closes: 0, down: undefined as string | undefined, listing: undefined };
  const listingOf = (given) => ({
    description: `All about ${name}.`,
    operations: given.map((each) => {
      const own = typeof each === 'string' ? { name: each } : each;
      return {
        description: `The ${own.name} operation.`,
        effects: 'idempotent',
        call(input) {
          state.calls.push([own.name, input]);
          return `${name}/${own.name}`;
        },
        ...own,
        schema: () => own.schema ?? { type: 'object' },
      };
    }),
  });
  const offer = (given) => {
    state.listing = listingOf(given);
  };
  if (!isPersonal) offer(operations);
  const driver = {
    kind: 'mcp' as const,
    name,
    isPersonal,
    async list(ctx) {
      if (state.down) throw new Error(state.down);
      return isPersonal ? listingOf(operations(ctx)) : state.listing;
    },
    close: async () => void state.closes++,
  };
  return Object.assign(connector(driver, options), { state, offer });
}

export const fillers = (count: number) => Array.from({ length: count }, (_, n) => `filler_${n}`);
