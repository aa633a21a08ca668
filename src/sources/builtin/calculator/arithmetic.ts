import { Decimal } from 'decimal.js';
import { Fraction } from 'fraction.js';
import { ToolError } from '../../../tools/public.js';

/** Bounds a number's magnitude, and the numerator and denominator of one that is kept exact. */
const MAX_DIGITS = 1_000;
const TOO_LONG = 10n ** BigInt(MAX_DIGITS);
/** A larger exponent or angle would magnify the rounding of its operand into the digits that are shown. */
const MAX_MAGNIFIER = 10 ** 15;
/** The last digits of an approximation, which may be wrong. */
const NOISY_DIGITS = 10;

/**
 * The steps of one calculation. Numbers are fractions, so that 1/3*3 is 1. A step with no such result, or too long
 * a one, is rounded to `digits` significant digits.
 */
export class Arithmetic {
  /** Whether no step has been rounded. */
  isExact = true;
  readonly Real: Decimal.Constructor;

  constructor(digits: number) {
    this.Real = Decimal.clone({ defaults: true, precision: digits });
  }

  read(literal: string): Fraction {
    const value = new this.Real(literal);
    if (value.isZero() && /^[^e]*[1-9]/.test(literal)) throw outOfRange();
    return toFraction(value);
  }

  /** Keeps the result of a step small enough for the next to be quick. */
  bound(x: Fraction): Fraction {
    return x.n < TOO_LONG && x.d < TOO_LONG ? x : this.approximate(this.real(x));
  }

  real({ s, n, d }: Fraction): Decimal {
    return this.Real.div(String(s * n), String(d));
  }

  approximate(value: Decimal): Fraction {
    this.isExact = false;
    return toFraction(value);
  }

  /** Drops the noisy digits before a step that jumps at whole numbers, where 1.999…9 must count as 2. */
  settle(x: Fraction): Fraction {
    return this.isExact ? x : toFraction(this.real(x).toSignificantDigits(this.Real.precision - NOISY_DIGITS));
  }

  divide(x: Fraction, y: Fraction): Fraction {
    if (y.n === 0n) throw new ToolError('Division by zero has no result. Check the divisor.');
    return x.div(y);
  }

  power(x: Fraction, y: Fraction): Fraction {
    if (y.abs().gt(MAX_MAGNIFIER)) throw new ToolError('An exponent must be between -1e15 and 1e15.');
    if (x.n === 0n && y.s < 0n) return this.divide(y, x);
    const leastDigits = Number(y.n) * (Math.max(x.n.toString(2).length, x.d.toString(2).length) - 1) * Math.log10(2);
    if (y.d === 1n && leastDigits <= MAX_DIGITS) return x.pow(y);
    const result = this.real(x).pow(this.real(y));
    if (result.isZero() && x.n !== 0n) throw outOfRange();
    return this.approximate(result);
  }

  root(x: Fraction, degree: 2 | 3): Fraction {
    const root = degree === 2 ? this.real(x).sqrt() : this.real(x).cbrt();
    return toFraction(root).pow(degree).equals(x) ? toFraction(root) : this.approximate(root);
  }

  /** Refuses too large an argument for `exp` or for a function of an angle. */
  moderate(x: Fraction): Decimal {
    if (x.abs().gt(MAX_MAGNIFIER)) throw new ToolError('An angle or exponent must be between -1e15 and 1e15.');
    return this.real(x);
  }

  logarithm(x: Fraction, base?: Fraction): Fraction {
    if (x.lte(0)) throw new ToolError('Only a number above zero has a logarithm. Check the argument.');
    const natural = this.approximate(this.real(x).ln());
    return base ? this.divide(natural, this.logarithm(base)) : natural;
  }

  /** A half goes away from zero, as with money. */
  round(x: Fraction, places: Fraction): Fraction {
    if (places.d !== 1n || places.n > 100n) throw new ToolError('"round" takes whole places from -100 to 100.');
    const scale = new Fraction(10).pow(places);
    return this.settle(x).abs().mul(scale).add(1, 2).floor().div(scale).mul(x.s);
  }

  factorial(x: Fraction): Fraction {
    if (x.d !== 1n || x.lt(0)) throw new ToolError('Only a whole number from 0 up has a factorial.');
    let product = 1n;
    for (let factor = 2n; factor <= x.n && product < TOO_LONG; factor++) product *= factor;
    return new Fraction(product);
  }
}

function toFraction(value: Decimal): Fraction {
  if (value.isNaN()) {
    throw new ToolError('A step has no real result, as with sqrt(-1), (-8)^0.5 or asin(2). Check the arguments.');
  }
  if (!value.isFinite() || value.e >= MAX_DIGITS || value.e < -MAX_DIGITS) throw outOfRange();
  return new Fraction(BigInt(value.toFixed().replace('.', '')), 10n ** BigInt(value.decimalPlaces()));
}

function outOfRange(): ToolError {
  const range = `Sizes from 1e-${MAX_DIGITS} to below 1e${MAX_DIGITS} are supported`;
  return new ToolError(`A number is too large or too close to zero. ${range}, so try logarithms.`);
}
