import { messageOf, PawlError } from '../errors/errors.js';
import type { Json } from '../json/values.js';
import { preview } from '../text/fit.js';
import type { RunResult } from './result.js';
import {
  describeIssues,
  isStandardSchema,
  type Parsed,
  type Schema,
  type StandardResult,
  type StandardSchema,
  type Unparsed,
} from './schema-types.js';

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
  if (result.output === undefined || !isStandardSchema(agent.output)) return typed;
  const parsed = await parse(agent.output, result.output);
  if (parsed.issues) throw mismatch(`its output does not fit (${preview(describeIssues(parsed.issues), 200)})`);
  return { ...result, output: parsed.value } as typeof typed;
}

/** A transform that throws counts as an issue. */
async function parse(schema: StandardSchema, value: unknown): Promise<StandardResult> {
  try {
    return await schema['~standard'].validate(value);
  } catch (error) {
    return { issues: [{ message: messageOf(error) }] };
  }
}
