/** Compiled by test/programs/docs.test.ts, and never run. */
import { calculator, type ToolContext } from 'pawl';
import { formatTools, toolbox } from 'pawl/toolbox';

interface Query {
  topic: string;
}

const find = async ({ topic }: Query): Promise<string> => topic;
const count = (_: Query, { deps }: ToolContext<{ total: number }>): number => deps.total;
const reference = { name: 'find', parameters: { type: 'object' }, function: find };

toolbox([reference, { name: 'inline', function: ({ topic }, { callId }) => [topic, callId] }]);
toolbox().addLocalTools([reference]);
toolbox([{ name: 'count', function: count }], { deps: { total: 1 } });
formatTools(formatTools([reference], 'openai'), 'anthropic');
toolbox([calculator({ postprocess: (result) => result.trim() })]);

// @ts-expect-error An input that is not declared is JSON.
toolbox([{ name: 'a', function: ({ topic }) => topic.trim() }]);
// @ts-expect-error The input is an object.
toolbox([{ name: 'a', function: (topic: string) => topic }]);
// @ts-expect-error The deps are not what the function needs.
toolbox<{ name: string }>([{ name: 'count', function: count }]);
