import { Fraction } from 'fraction.js';
import { ToolError } from '../../../tools/public.js';
import { Arithmetic } from './arithmetic.js';
import { type Expression, parseExpression } from './expression.js';

const WORKING_DIGITS = 60;
const CHECKING_DIGITS = 40;
const SHOWN_DIGITS = 20;
/** An unstable result that is smaller than this is the residue of a zero, as with sin(pi). */
const NOISE = '1e-30';

/** The least and most arguments, and what to do with them. */
type Operation = [number, number, (math: Arithmetic, x: Fraction, y: Fraction, all: Fraction[]) => Fraction];

const ZERO = new Fraction(0);

/** The operations are in a map, so that a name such as "constructor" finds nothing. */
const OPERATIONS = new Map(
  Object.entries<Operation>({
    '+': [2, 2, (_, x, y) => x.add(y)],
    '-': [2, 2, (_, x, y) => x.sub(y)],
    '*': [2, 2, (_, x, y) => x.mul(y)],
    '/': [2, 2, (math, x, y) => math.divide(x, y)],
    '%': [2, 2, (math, x, y) => x.sub(math.settle(math.divide(x, y)).floor().mul(y))],
    '^': [2, 2, (math, x, y) => math.power(x, y)],
    '!': [1, 1, (math, x) => math.factorial(math.settle(x))],
    pi: [0, 0, (math) => math.approximate(math.Real.acos(-1))],
    e: [0, 0, (math) => math.approximate(math.Real.exp(1))],
    abs: [1, 1, (_, x) => x.abs()],
    min: [1, Infinity, (_math, _x, _y, all) => all.reduce((least, x) => (x.lt(least) ? x : least))],
    max: [1, Infinity, (_math, _x, _y, all) => all.reduce((most, x) => (x.gt(most) ? x : most))],
    floor: [1, 1, (math, x) => math.settle(x).floor()],
    ceil: [1, 1, (math, x) => math.settle(x).ceil()],
    round: [1, 2, (math, x, places) => math.round(x, places)],
    sqrt: [1, 1, (math, x) => math.root(x, 2)],
    cbrt: [1, 1, (math, x) => math.root(x, 3)],
    exp: [1, 1, (math, x) => math.approximate(math.moderate(x).exp())],
    ln: [1, 1, (math, x) => math.logarithm(x)],
    log10: [1, 1, (math, x) => math.logarithm(x, new Fraction(10))],
    log2: [1, 1, (math, x) => math.logarithm(x, new Fraction(2))],
    // The base is required, as people differ on what it is by default.
    log: [2, 2, (math, x, base) => math.logarithm(x, base)],
    sin: [1, 1, (math, x) => math.approximate(math.moderate(x).sin())],
    cos: [1, 1, (math, x) => math.approximate(math.moderate(x).cos())],
    tan: [1, 1, (math, x) => math.divide(apply(math, 'sin', [x]), apply(math, 'cos', [x]))],
    asin: [1, 1, (math, x) => math.approximate(math.real(x).asin())],
    acos: [1, 1, (math, x) => math.approximate(math.real(x).acos())],
    atan: [1, 1, (math, x) => math.approximate(math.real(x).atan())],
  }),
);

/** The value of an expression as text, which ends with "(approximate)" unless it is exact. Throws a `ToolError`. */
export function calculate(text: string): string {
  const expression = parseExpression(text);
  const math = new Arithmetic(WORKING_DIGITS);
  const result = evaluate(math, expression);
  const exact = math.isExact ? toDecimalText(result) : undefined;
  if (exact !== undefined) return exact;

  // Digits that change with the working precision are rounding error, however large they are.
  const value = math.real(result);
  const check = math.isExact ? value : math.real(evaluate(new Arithmetic(CHECKING_DIGITS), expression));
  const isStable = value
    .sub(check)
    .abs()
    .lte(value.abs().mul(`1e-${SHOWN_DIGITS}`));
  if (isStable) return `${value.toSignificantDigits(SHOWN_DIGITS)} (approximate)`;
  if (value.abs().lt(NOISE) && check.abs().lt(NOISE)) return '0 (approximate)';
  throw new ToolError('The result is undefined, as with tan(pi/2), or is lost in rounding. Simplify the expression.');
}

function evaluate(math: Arithmetic, expression: Expression): Fraction {
  if (typeof expression === 'string') return math.bound(math.read(expression));
  const args = expression.args.map((arg) => evaluate(math, arg));
  return apply(math, expression.name, args);
}

function apply(math: Arithmetic, name: string, args: Fraction[]): Fraction {
  const operation = OPERATIONS.get(name);
  if (!operation) {
    const known = [...OPERATIONS.keys()].filter((key) => /^\w/.test(key)).join(', ');
    throw new ToolError(`There is no function or constant "${name}". Use numbers and any of: ${known}.`);
  }
  const [least, most, operate] = operation;
  if (args.length < least || args.length > most) {
    const count = least === most ? least : `${least} or ${most === Infinity ? 'more' : most}`;
    throw new ToolError(`"${name}" takes ${count} argument${most === 1 ? '' : 's'}, but was given ${args.length}.`);
  }
  return math.bound(operate(math, args[0] ?? ZERO, args[1] ?? ZERO, args));
}

/** Every digit of a number, unless it has too many after the point to be of use. */
function toDecimalText({ s, n, d }: Fraction): string | undefined {
  const scaled = n * 10n ** BigInt(WORKING_DIGITS);
  if (scaled % d !== 0n) return undefined;
  const digits = String(scaled / d).padStart(WORKING_DIGITS + 1, '0');
  const decimals = digits.slice(-WORKING_DIGITS).replace(/0+$/, '');
  return `${s < 0n && n > 0n ? '-' : ''}${digits.slice(0, -WORKING_DIGITS)}${decimals && `.${decimals}`}`;
}
