import { expect, test } from 'vitest';
import { functionTools } from '../../../src/index.js';
import { byName, project, refusal } from './project.js';

const number = { type: 'number' };
const max = { ...number, description: 'Max.', maximum: 5 };
const limited = { properties: { limit: max } };
const plain = { n: { ...number, description: 'Count.' } };

/** A comment, a parameter list, and the properties of the input. */
const READ = [
  ['@param o.limit Max. @maximum 5', '(o: { limit: number })', { o: limited }],
  ['@param o Options.\n * @param o.limit Max. @maximum 5', '({ limit }: { limit: number })', { limit: max }],
  ['@param limit Max. @maximum 5', '({ limit }: { limit: number })', { limit: max }],
  ['@param o.page.limit Max. @maximum 5', '({ page }: { page: { limit: number } })', { page: limited }],
  ['@param o[].limit Max. @maximum 5', '(o: { limit: number }[])', { o: { items: limited } }],
  ['@param o.limit Max. @maximum 5', '(o: { limit: number } | null)', { o: { anyOf: [limited, {}] } }],
  ['@param {number} [n=[1][0]] - Max.\n * @default 1\n * @maximum 5', '(n?: number)', { n: max }],
  ['', '({ /** Max. @maximum 5 */ limit }: { limit: number })', { limit: max }],
  ['', '(o: Narrow)', { o: limited }],
  ['', '(n: Few | "all")', { n: { anyOf: [{ enum: ['all'] }, { maximum: 5 }] } }],
  ['', '(n: [from: Few, to?: Few])', { n: { prefixItems: [{ maximum: 5 }, { maximum: 5 }] } }],
  ['', '(n: Record<string, Few>)', { n: { additionalProperties: { maximum: 5 } } }],
  ['', '(n: { [key: string]: Few[] })', { n: { additionalProperties: { items: { maximum: 5 } } } }],
  ['', '(n: Few & { brand: "Few" })', { n: { maximum: 5 } }],
  ['@param to Like @bob, or @max if away.', '(to: string)', { to: { description: 'Like @bob, or @max if away.' } }],
  [
    '@param to Not `a @format b`. @pattern ^a @b$',
    '(to: string)',
    { to: { description: 'Not `a @format b`.', pattern: '^a @b$' } },
  ],
  ['', '(/** Like @bob here. */ to: string)', { to: { description: 'Like @bob here.' } }],
  ['', '(o: { /** Like @bob here. */ to: string })', { o: { properties: { to: { description: 'Like @bob here.' } } } }],
];

/** A comment, a parameter list, and the exact properties of the input. */
const UNCONSTRAINED = [
  ['@param n Count.\n * @returns The total. @minimum 10', '(n: number)', plain],
  ['@param n Count.\n * @throws If odd. @multipleOf 2', '(n: number)', plain],
  ['@param n Count.\n * @example\n * @integer', '(n: number)', plain],
  ['', '({ m, /** @maximum 5 */\n n }: { m: number; /** @maximum 5 */\n n: number })', { m: number, n: number }],
  ['@param n Count.\n * @param gone No more.', '(n: number)', plain],
  ['@param o.n Max. @maximum 5', '(o: { n: number }, { n }: { n: number })', { o: expect.anything(), n: number }],
];

/** A comment, a parameter list, and what the error says. */
const FAULTS = [
  [
    '@param amount Sum. @maximum 100',
    '(cents: number)',
    '"@param amount" has @maximum, but names no field of the input. Name one of: cents',
  ],
  ['@param o.limt Max. @maximum 5', '(o: { limit: number })', '"limt" in parameter "o" has @maximum, but no such'],
  ['@param o.limt Max. @maximum 5', '({ limit }: { limit: number })', '"@param o.limt" has @maximum'],
  ['Count. @maximum 5', '(n: number)', 'has @maximum before any @param'],
  ['@param n Count. @min 1', '(n: number)', 'has @min, which Pawl does not read. Use @minimum'],
  ['@param n Count. @max 5', '(n: number)', 'Use @maximum'],
  ['@param n Count. @int', '(n: number)', 'Use @integer'],
  ['', '(n: [Few, number])', 'has @maximum on a part of [Few, number], where it would not be checked'],
  ['', '(n: Few | 10)', 'has @maximum on a part of Few | 10'],
  ['', '(n: Record<"a" | "b", Few>)', 'has @maximum on a part of Record<'],
  ['', '(/** @maxlength 3 */ s: string)', 'Use @maxLength'],
];

const all = [...READ, ...UNCONSTRAINED, ...FAULTS];
const app = project({
  'tools.ts': `
    interface Wide {
      /** Max. @maximum 5 */
      limit?: number;
    }
    /** @maximum 5 */
    type Few = number;
    interface Narrow extends Wide { limit: number }
    ${all.map(([comment, list], at) => `/** ${comment} */\nexport function f${at}${list} {}`).join('\n')}`,
});
app.build('tools.ts');

function propertiesOf(row) {
  const others = all.flatMap((other, at) => (other[0] === row[0] && other[1] === row[1] ? [] : [[`f${at}`, false]]));
  return [...functionTools(app.path('tools.ts'), Object.fromEntries(others))][0].schema.properties;
}

test.for(READ)('%j is read for %s', (row) => expect(propertiesOf(row)).toMatchObject(row[2]));
test.for(UNCONSTRAINED)('%j constrains nothing else in %s', (row) => expect(propertiesOf(row)).toEqual(row[2]));
test.for(FAULTS)('%j is refused for %s', (row) => expect(() => propertiesOf(row)).toThrow(refusal(row[2])));

test('a summary keeps its @ words, and a wrapped function and a @typedef their constraints', () => {
  const source = `
    /** @typedef {number} Few Max. @maximum 5 */

    /**
     * @typedef {object} Page
     * @property {number} limit Max. @maximum 5
     * @property {string} [after]
     */

    /**
     * Message a user such as @alice about things, at @example.com.
     * @param {Page} page
     * @param {Few} n
     */
    export function send(page, n) {}

    /**
     * @param {object} o
     * @param {number} o.limit Max. @maximum 5
     */
    function inner(o) {}
    /** @type {<A extends unknown[]>(run: (...args: A) => void) => (...args: A) => void} */
    const logged = (run) => run;
    export const wrapped = logged(inner);`;
  const { send, wrapped } = byName(functionTools(project({ 'tools.js': source }).path('tools.js')));
  expect(send.description).toBe('Message a user such as @alice about things, at @example.com.');
  expect(send.schema.properties.n).toEqual(max);
  expect([send.schema.properties.page, wrapped.schema.properties.o]).toMatchObject([limited, limited]);
});
