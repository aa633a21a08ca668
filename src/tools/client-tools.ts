/** Tools that no worker runs. A call to one pauses the run, and the answer is its result. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { ToolSpec } from '../core/messages.js';
import { messageOf } from '../errors/errors.js';
import type { JsonObject } from '../json/values.js';
import { aName, aString, checkOptions } from '../options/rules.js';
import { type Admission, validateArguments } from './admission.js';
import { withinSchemaTime } from './schema/compilers.js';
import { READ_RESULT } from './stored-results.js';
import { compileInput, derive, type Tool, toInternals, tool } from './tool.js';

/** Arguments are checked one call to a turn of the event loop, so that slow checks do not hold up heartbeats. */
const checks = new PQueue({ concurrency: 1 });

/** Lets the model put a question to a person. The run pauses as `question` until the answer is submitted. */
export function askUser(options: { name?: string; description?: string } = {}): Tool {
  checkOptions('askUser', options, { name: aName, description: aString }, 'invalid_definition');
  const asking = tool({
    name: options.name ?? 'ask_user',
    description:
      options.description ??
      'Ask the user a question, and wait for the answer. Use it when you cannot go on without one.',
    input: {
      type: 'object',
      properties: {
        question: { type: 'string', minLength: 1 },
        choices: { type: 'array', items: { type: 'string' }, description: 'Answers to suggest, if there are a few.' },
      },
      required: ['question'],
    },
    execute: 'client',
  });
  return derive(asking, { pausesAs: 'question' });
}

/** A tool that a run has brought. It throws if the schema is unusable. */
export function broughtTool({ name, description, schema }: ToolSpec): Tool {
  const compiled = compileInput(`Tool "${name}"`, { input: schema }, { isForeign: true });
  const internals = toInternals({ name, description, execute: 'client' }, compiled.validate);
  return derive({ name, description, schema: compiled.schema, internals }, { isBrought: true });
}

/** All the tools that a run has brought. Their schemas share one time limit. */
export function broughtTools(specs: readonly ToolSpec[]): Tool[] {
  return specs.length === 0 ? [] : withinSchemaTime(() => specs.map(broughtTool));
}

/** A schema that is too slow, or never ends, refuses the call. To throw would have the model asked again and again. */
export function validateBroughtArguments(spec: ToolSpec, input: JsonObject): Promise<Admission> {
  return checks.add(async () => {
    await nextTurn();
    try {
      // A JSON Schema is applied before the first `await`, and so within the limit.
      return await withinSchemaTime(() => validateArguments(broughtTool(spec), input));
    } catch (error) {
      return { admitted: false, reason: `The arguments could not be checked. ${messageOf(error)}` };
    }
  });
}

/** A tool as it is in a run that hands every call to its caller. Only a worker can read a stored result. */
export function handedOver(original: Tool): Tool {
  if (original.name === READ_RESULT) return original;
  const { approval, policy } = original.internals;
  const handed = derive(original, { pausesAs: policy.pausesAs ?? 'client_tool' });
  // The state will never change, so a predicate that counts on it would let every call through.
  if (approval && policy.isStateful) handed.internals.approval = { ...approval, when: undefined };
  return handed;
}
