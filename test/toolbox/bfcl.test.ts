import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { beforeAll, describe, expect, test } from 'vitest';
import { type Tool, tool } from '../../src/index.js';
import { extractToolCalls, formatTools, toolbox } from '../../src/toolbox/index.js';
import { lacks } from '../support/needs.js';
import type { Wire } from '../support/providers/index.js';
import { declared, demandAccepted, PROVIDERS, responseOf } from './providers.js';

const data = process.env.PAWL_TEST_DATA;
const missing = lacks(data, 'Set PAWL_TEST_DATA to a folder that holds the BFCL declarations in schemas/.');

function linesOf(file: string): Wire[] {
  const lines = readFileSync(join(data, 'schemas', file), 'utf8')
    .trim()
    .split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** The cases with a published answer that their own schema refuses, and the parameters at fault. */
const CONTRADICTORY = {
  // "N/A" is the default, but is not in the enum.
  'live_simple_153-95-10': ['unit'],
  // These strings may be null.
  'live_multiple_148-58-2': ['endingBefore', 'startingAfter'],
  // Names of fruit are given for a list of integers.
  parallel_multiple_94: ['elements'],
};

/** Each field of an answer lists its acceptable values, and "" lets it be left out. Together these use them all. */
function spell(answer: Wire): Wire[] {
  if (Array.isArray(answer)) return [answer.map((item) => spell(item)[0])];
  if (typeof answer !== 'object' || answer === null) return [answer];
  const fields = Object.entries(answer).map(([key, values]: Wire) => [key, values.flatMap(spell)]);
  const most = Math.max(1, ...fields.map(([, values]) => values.length));
  return Array.from({ length: most }, (_, n) =>
    Object.fromEntries(
      fields.map(([key, values]) => [key, values[n % values.length]]).filter(([, value]) => value !== ''),
    ),
  );
}

describe.skipIf(missing)('the Berkeley Function Calling Leaderboard', () => {
  let declarations: Wire[];
  let tools: Tool[];

  beforeAll(() => {
    declarations = linesOf('bfcl.jsonl');
    tools = declarations.map(({ name, description, parameters }) =>
      tool({ name, description, input: parameters, execute: (input) => input }),
    );
  });

  test('all 400 declarations load as valid JSON Schema, with every parameter', () => {
    const ajv = new Ajv2020({ strict: false });
    expect(tools).toHaveLength(400);
    expect(tools.filter(({ schema }) => !ajv.validateSchema(schema))).toEqual([]);
    expect(tools.map(({ schema }) => Object.keys(schema.properties))).toEqual(
      declarations.map(({ parameters }) => Object.keys(parameters.properties)),
    );
  });

  test.for(PROVIDERS)('%s accepts each of them, and a call with every parameter maps back', (provider) => {
    const numbered = (properties: object) => Object.fromEntries(Object.keys(properties).map((key, at) => [key, at]));
    for (const each of tools) {
      const formatted = formatTools([each], provider);
      demandAccepted(provider, formatted);
      const [{ name, description, schema }] = declared(provider, formatted);
      expect(description).toBe(each.description);
      const input = numbered(schema.properties);
      // Claude is told of a name that it refuses by a pattern, and writes it as it is.
      const expected = numbered(each.schema.properties as object);
      const written = schema.patternProperties ? expected : input;
      const calls = extractToolCalls(responseOf(provider, [{ name, input: written }]), provider, [each]);
      expect(calls.map((call) => [call.name, call.payload])).toEqual([[each.name, expected]]);
    }
  });

  test.for(PROVIDERS)('%s accepts them 128 at a time', (provider) => {
    const distinct = [...new Map(tools.map((each) => [each.name, each])).values()];
    for (let from = 0; from < distinct.length; from += 128) {
      const batch = distinct.slice(from, from + 128);
      const formatted = formatTools(batch, provider);
      demandAccepted(provider, formatted);
      expect(declared(provider, formatted)).toHaveLength(batch.length);
    }
  });

  test('every published answer of the 100 cases runs, apart from those that contradict their schema', async () => {
    const cases = linesOf('bfcl-calls.jsonl');
    const refused: Record<string, string[]> = {};
    for (const { id, functions, ground_truth } of cases) {
      const box = toolbox(functions.map((declaration) => ({ ...declaration, function: (input) => input })));
      for (const [name, answer] of ground_truth.flatMap(Object.entries)) {
        for (const input of spell(answer)) {
          const { isSuccess, result } = await box.runTool(name, input);
          if (isSuccess) {
            expect(JSON.parse(result)).toMatchObject(input);
          } else {
            const fields = [...result.matchAll(/(?:valid:|;) (\w+)[\w.]*: must/g)].map(([, field]) => field);
            refused[id] = [...new Set([...(refused[id] ?? []), ...fields])].sort();
          }
        }
      }
    }
    expect(cases).toHaveLength(100);
    expect(refused).toEqual(CONTRADICTORY);
  });
});
