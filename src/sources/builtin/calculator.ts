import { jsonSchema } from '../../core/public.js';
import { type Tool, tool } from '../../tools/public.js';
import { type BuiltInOptions, policyOptions } from '../options.js';

/** What the model asks of the calculator. */
export interface CalculatorInput {
  expression: string;
}

export type CalculatorOptions<Deps = unknown, Context = unknown> = BuiltInOptions<
  CalculatorInput,
  Deps,
  Context,
  string
>;

/** With the bounds on each number, this bounds the time that a call takes. */
const MAX_EXPRESSION_LENGTH = 1_000;

const SYNTAX = [
  'For example: round(1999.99 * (1 + 7.5/100)^3, 2).',
  'Operators: + - * / ^ ! and % (remainder, not percent). Constants: pi, e.',
  'Functions: abs, min, max, floor, ceil, round(x, places), sqrt, cbrt, exp, ln, log10, log2, log(x, base),',
  'and in radians sin, cos, tan, asin, acos, atan. No units or thousands separators.',
].join(' ');

/** A tool that does arithmetic. A result is exact unless it says that it is approximate. */
export function calculator<Deps = unknown, Context = unknown>(
  options: CalculatorOptions<Deps, Context> = {},
): Tool<Deps, Context> {
  return tool({
    name: 'calculator',
    effects: 'none',
    description: 'Evaluate an arithmetic expression. The result is exact unless it is marked as approximate.',
    input: jsonSchema<CalculatorInput>({
      type: 'object',
      properties: { expression: { type: 'string', maxLength: MAX_EXPRESSION_LENGTH, description: SYNTAX } },
      required: ['expression'],
    }),
    async execute({ expression }) {
      const { calculate } = await import('./calculator/calculate.js');
      return calculate(expression);
    },
    ...policyOptions('calculator()', options),
  });
}
