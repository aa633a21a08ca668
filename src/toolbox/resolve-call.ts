import { messageOf } from '../errors/errors.js';
import { argumentText, parseToolCall } from '../models/arguments.js';
import { withOwnParameters } from '../models/formats/gemini/parameters.js';
import type { RequestedCall } from '../models/model.js';
import { mapToolNames } from '../models/tool-names.js';
import type { Tool } from '../tools/tool.js';

/** A call in its tool's own words, with a copy of its arguments. `tool` is absent if there is none of that name. */
export type Resolved = RequestedCall & { tool?: Tool };

/** Gives a function that takes a name and arguments either as the tool has them or as any provider was given them. */
export function resolver(tools: readonly Tool[]): (name: string, payload: unknown) => Resolved {
  const { fromWire } = mapToolNames(tools.map(({ name }) => name));
  return (sentName, payload): Resolved => {
    const name = fromWire(sentName);
    const tool = tools.find((candidate) => candidate.name === name);
    try {
      return { ...withOwnParameters(parseToolCall(name, argumentText(payload)), tools), tool };
    } catch (error) {
      return { name, input: {}, fault: `The arguments cannot be written as JSON: ${messageOf(error)}`, tool };
    }
  };
}
