import { messageOf, PawlError } from '../errors/errors.js';
import type { Json } from '../json/values.js';
import { preview } from '../text/fit.js';
import type { RunResult } from './result.js';
import type { Parsed, Schema, Unparsed } from './schema-types.js';

declare const types: unique symbol;

/** All that a caller needs of an agent: its name, and the schemas that type a run's `context` and `output`. */
export interface AgentRef<Context = unknown, Output = unknown> {
  readonly name: string;
  readonly context?: Schema;
  readonly output?: Schema;
  readonly [types]?: { context: Context; output: Output };
}

export type ContextOf<A> = A extends { context: infer S } ? Unparsed<S> : A extends AgentRef<infer C> ? C : unknown;

/** A run with no `context` gets an empty object, so an agent that needs more must be given it. */
export type NeededBy<A> = Record<never, never> extends ContextOf<A> ? unknown : { context: ContextOf<A> };

export type OutputOf<A> = A extends { output: infer S }
  ? OutputFor<S>
  : A extends AgentRef<unknown, infer O>
    ? O
    : unknown;

export type OutputFor<S> = S extends Schema ? Parsed<S, Json> : unknown;

/** Standard Schema, through which a zod schema parses without our loading zod. */
interface Parser {
  validate(value: unknown): Parsing | Promise<Parsing>;
}
type Parsing = { value?: unknown; issues?: readonly { message: string; path?: readonly unknown[] }[] };

/** History holds `output` as JSON. The caller's own schema makes it what its type says, or this throws. */
export async function parseOutput<A extends string | AgentRef>(
  agent: A,
  result: RunResult,
): Promise<RunResult<OutputOf<A>>> {
  const typed = result as RunResult<OutputOf<A>>;
  if (typeof agent === 'string' || !agent.output) return typed;
  const mismatch = (problem: string): PawlError =>
    new PawlError(
      'invalid_output',
      `The run has ended, but ${problem}. Give the workers and this caller the same "output" for agent ` +
        `"${agent.name}". Until then, pawl.get(id).result() has the result unparsed.`,
    );
  if (result.output === undefined && result.status === 'completed') throw mismatch('it has no output');
  const parser = (agent.output as { '~standard'?: Parser })['~standard'];
  if (result.output === undefined || !parser) return typed;
  const { value, issues: [issue] = [] } = await parse(parser, result.output);
  if (!issue) return { ...result, output: value } as typeof typed;
  const problem = [issue.path?.join('.'), issue.message].filter(Boolean).join(': ');
  throw mismatch(`its output does not fit (${preview(problem, 200)})`);
}

/** A transform may throw. */
async function parse(parser: Parser, value: unknown): Promise<Parsing> {
  try {
    return await parser.validate(value);
  } catch (error) {
    return { issues: [{ message: messageOf(error) }] };
  }
}
