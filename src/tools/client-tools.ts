/** Tools that no worker runs. A call to one pauses the run, and the answer is its result. */
import type { ToolSpec } from '../core/messages.js';
import { aName, aString, checkOptions } from '../core/options.js';
import { READ_RESULT } from './stored-results.js';
import { derive, type Tool, tool } from './tool.js';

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
  return derive(tool({ name, description, input: schema, execute: 'client' }), { isBrought: true });
}

/** The same tool in a run that hands every call to its caller. Only a worker can read a stored result. */
export function handedOver(original: Tool): Tool {
  if (original.name === READ_RESULT) return original;
  const { approval, policy } = original.internals;
  const handed = derive(original, { pausesAs: policy.pausesAs ?? 'client_tool' });
  // The state will never change, so a predicate that counts on it would let every call through.
  if (approval && policy.isStateful) handed.internals.approval = { ...approval, when: undefined };
  return handed;
}
