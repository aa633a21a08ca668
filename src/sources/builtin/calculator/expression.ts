import { ToolError } from '../../../tools/public.js';

/** A number as it was written, or an operator, function or constant with its arguments. */
export type Expression = string | { name: string; args: Expression[] };

const MAX_NESTING = 64;

const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z_]\w*|\*\*|\S/giu;
const NUMBER = /^\.?\d/;
const NAME = /^[a-z_]/;
const SPELLINGS = new Map(Object.entries({ '**': '^', '×': '*', '÷': '/', '−': '-', π: 'pi' }));

const PERCENT = '"%" gives a remainder, as in 7 % 3 or 7 % (-3). For a percentage, write 15/100 in place of 15%.';
const SEPARATORS = 'Write numbers with no thousands separators and with a decimal point, as in 1234.5.';

/** Parses with the precedence of written mathematics: -2^2 is -4, and 2^3^2 is 512. Throws a `ToolError`. */
export function parseExpression(text: string): Expression {
  const parser = new Parser(text);
  const expression = parser.sum();
  parser.expect(undefined, 'an operator such as *');
  return expression;
}

class Parser {
  private readonly matches: RegExpExecArray[];
  private index = 0;
  private depth = 0;

  constructor(text: string) {
    this.matches = [...text.matchAll(TOKEN)];
  }

  sum(): Expression {
    return this.chain(['+', '-'], () => this.chain(['*', '/', '%'], () => this.signed()));
  }

  expect(token: string | undefined, wanted: string): void {
    if (this.peek() !== token) throw this.unexpected(wanted);
    this.index++;
  }

  private chain(operators: string[], operand: () => Expression): Expression {
    let left = operand();
    for (let name = this.take(...operators); name; name = this.take(...operators)) {
      // "10% - 3" would otherwise be read as the remainder of 10 by -3.
      if (name === '%' && !/^(?!of$)[\w.(]/.test(this.peek() ?? '')) throw new ToolError(PERCENT);
      left = { name, args: [left, operand()] };
    }
    return left;
  }

  /** Every recursion passes through here. */
  private signed(): Expression {
    if (this.depth++ > MAX_NESTING) {
      throw new ToolError(`The expression is nested more than ${MAX_NESTING} deep. Work it out in parts.`);
    }
    const sign = this.take('+', '-');
    const expression = sign ? { name: sign, args: ['0', this.signed()] } : this.power();
    this.depth--;
    return expression;
  }

  private power(): Expression {
    const atom = this.atom();
    const base = this.take('!') ? { name: '!', args: [atom] } : atom;
    return this.take('^') ? { name: '^', args: [base, this.signed()] } : base;
  }

  private atom(): Expression {
    if (this.take('(')) {
      const inner = this.sum();
      this.expect(')', 'an operator or ")"');
      return inner;
    }
    const token = this.peek() ?? '';
    if (!NUMBER.test(token) && !NAME.test(token)) throw this.unexpected('a number');
    // "max(1,05, 7)" would otherwise have three arguments.
    if (/^0\d/.test(token)) throw new ToolError(`The number ${token} starts with a zero. ${SEPARATORS}`);
    this.index++;
    return NUMBER.test(token) ? token : { name: token, args: this.take('(') ? this.list() : [] };
  }

  private list(): Expression[] {
    const args = [this.sum()];
    while (this.takeComma()) args.push(this.sum());
    this.expect(')', 'an operator, "," or ")"');
    return args;
  }

  /** "max(1,234.5)" could have one argument or two. */
  private takeComma(): boolean {
    if (this.peek() !== ',') return false;
    const { input = '', index = 0 } = this.matches[this.index++] ?? {};
    const [unclear] = /^\d,\d{3}(?!\d)/.exec(input.slice(index - 1)) ?? [];
    if (unclear === undefined) return true;
    const fault = `The comma in "${unclear}", at character ${index + 1}, could be inside one number or between two.`;
    throw new ToolError(`${fault} Put a space after it for two arguments, or use no thousands separators.`);
  }

  private peek(): string | undefined {
    const token = this.matches[this.index]?.[0].toLowerCase();
    return token && (SPELLINGS.get(token) ?? token);
  }

  private take(...tokens: string[]): string | undefined {
    const token = tokens.find((candidate) => candidate === this.peek());
    if (token) this.index++;
    return token;
  }

  private unexpected(wanted: string): ToolError {
    const match = this.matches[this.index];
    if (!match) return new ToolError(`Expected ${wanted}, but the expression ends.`);
    const fault = `Expected ${wanted} at character ${match.index + 1}, but found ${JSON.stringify(match[0])}.`;
    return new ToolError(match[0] === ',' ? `${fault} ${SEPARATORS}` : fault);
  }
}
