import fc from 'fast-check';
import { expect, test } from 'vitest';
import { calculate as evaluate } from '../../../src/sources/builtin/calculator/calculate.js';
import { calculator } from '../../../src/sources/builtin/calculator.js';
import { call, refusal } from './call.js';

const tool = calculator();
const calculate = (expression) => call(tool, { expression });

test.for([
  ['0.1 + 0.2', '0.3'],
  ['19.99 * 3', '59.97'],
  ['1/3 * 3', '1'],
  ['floor(1/3 * 3)', '1'],
  ['9007199254740993 + 2', '9007199254740995'],
  ['10^300 + 1 - 10^300', '1'],
  ['2^1000', String(2n ** 1000n)],
  ['25!', '15511210043330985984000000'],
  ['-2^2', '-4'],
  ['2^3^2', '512'],
  ['2 ** -2', '0.25'],
  ['(-2)^-3', '-0.125'],
  ['10 - 2 - 3 + 8 / 4 / 2', '6'],
  ['6 × 7 ÷ 2 − .5E1', '16'],
  ['-7 % 3', '2'],
  ['5.5 % 2', '1.5'],
  ['-0', '0'],
  ['round(1.005, 2)', '1.01'],
  ['round(-2.5)', '-3'],
  ['round(1250, -2)', '1300'],
  ['floor(-1.5) * ceil(-1.5)', '2'],
  ['MAX(1, abs(-7), min(9, 8))', '8'],
  ['max(1, 234.5)', '234.5'],
  ['max(1,23,4567,(8),900)', '4567'],
  ['sqrt(1.44) + cbrt(-27)', '-1.8'],
  ['round(200000 * (0.05/12) / (1 - (1 + 0.05/12)^-360), 2)', '1073.64'],
])('%s is exact', async ([expression, result]) => {
  expect(await calculate(expression)).toBe(result);
});

test.for([
  ['2/3', '0.66666666666666666667'],
  ['sqrt(2)', '1.4142135623730950488'],
  ['floor(sqrt(2)^2)', '2'],
  ['π', '3.1415926535897932385'],
  ['sin(pi)', '0'],
  ['tan(pi/4)', '1'],
  ['log(8, 2) + log10(1000) + ln(e)', '7'],
  ['1e-100 / 4', '2.5e-101'],
  ['round(1000 * (1 + 0.05/365)^(365*30), 2)', '4481.23'],
])('%s is marked as approximate', async ([expression, result]) => {
  expect(await calculate(expression)).toBe(`${result} (approximate)`);
});

test.for([
  ['1 / (2 - 2)', 'Division by zero'],
  ['1 % 0', 'Division by zero'],
  ['0^-1', 'Division by zero'],
  ['sqrt(-1)', 'no real result'],
  ['asin(2)', 'no real result'],
  ['ln(0)', 'above zero'],
  ['tan(pi/2)', 'undefined'],
  ['sin(pi * 1e14) * 1e40', 'lost in rounding'],
  ['2.5!', 'whole number'],
  ['log(100)', 'takes 2 arguments'],
  ['200 * 15%', '15/100'],
  ['10% - 3', '15/100'],
  ['15% of 200', '15/100'],
  ['1,234.50 * 2', 'thousands separators'],
  ['max(1,050, 7)', 'thousands separators'],
  ['max(1,234.5)', 'Put a space after it'],
  ['min(7, 12,345,678)', '"2,345", at character 10'],
  ['max(1,05, 7)', 'starts with a zero'],
  ['2 pi', 'an operator such as * at character 3'],
  ['(1 + 2', 'the expression ends'],
  ['', 'Expected a number'],
  ['constructor(1)', 'no function or constant'],
  ['__proto__', 'no function or constant'],
  ['pi.constructor', 'found "."'],
  ['9^9^9', 'too large'],
  ['9^9^9^9', 'too large'],
  ['2^1e16', 'exponent'],
  ['1e999999999999999999999', 'too large'],
  ['1e-999999999999999999999', 'close to zero'],
  ['0.5^1e15', 'close to zero'],
  ['1e900!', 'too large'],
  ['exp(1e9)', 'too large'],
  ['sin(1e900)', 'angle'],
  ['round(1, 1e9)', 'places'],
  [`${'('.repeat(65)}1${')'.repeat(65)}`, 'nested more than 64'],
  [`${'-'.repeat(999)}1`, 'nested more than 64'],
])('%s is refused with its cause', async ([expression, cause]) => {
  await expect(calculate(expression)).rejects.toMatchObject(refusal(cause));
});

test('an expression may have 1,000 characters and no more', async () => {
  expect(await calculate(`${'1+'.repeat(499)}10`)).toBe('509');
  await expect(calculate(`${'1+'.repeat(500)}1`)).rejects.toThrow('Invalid arguments');
});

test('sums and products of whole numbers agree with BigInt', async () => {
  const integer = fc.bigInt(-(10n ** 30n), 10n ** 30n);
  const term = fc.tuple(fc.constantFrom(1n, -1n), fc.array(integer, { minLength: 1, maxLength: 4 }));
  const agrees = fc.asyncProperty(fc.array(term, { minLength: 1, maxLength: 6 }), async (terms) => {
    const text = terms.map(([sign, factors]) => `${sign > 0n ? '+' : '-'} ${factors.join('*')}`).join(' ');
    const sum = terms.reduce((total, [sign, factors]) => total + factors.reduce((x, y) => x * y, sign), 0n);
    expect(evaluate(text)).toBe(String(sum));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 200 });
});

test('any run of tokens gives a number or a ToolError', async () => {
  const unit = fc.constantFrom(...'0129.+-*/^%!(),e ', 'pi', 'sqrt(', 'ln(', 'round(');
  const ends = fc.asyncProperty(fc.string({ unit, maxLength: 8 }), async (text) => {
    expect(
      await Promise.resolve(text)
        .then(evaluate)
        .catch((error) => error.name),
    ).toMatch(/^(-?\d|ToolError$)/);
  });
  await fc.assert(ends, { seed: 1, numRuns: 2_000 });
});

test('a built-in tool takes the policy options, and refuses others', () => {
  const renamed = calculator({ name: 'maths', description: undefined, approval: true, attempts: 2, timeoutMs: 500 });
  expect(renamed).toMatchObject({
    name: 'maths',
    description: tool.description,
    internals: { approval: {}, policy: { attempts: 2, timeoutMs: 500 } },
  });
  expect(() => calculator({ aproval: true })).toThrow('calculator(): "aproval" is not one of the fields');
  expect(() => calculator({ execute: () => 1 })).toThrow('"execute" is not one of the fields');
  expect(() => calculator({ attempts: 0 })).toThrow('Tool "calculator": "attempts" must be');
});
