import { asList, asNode } from '../../json/schema.js';
import { isObject } from '../../json/values.js';
import type { Quirks } from '../../models/dialects.js';
import { CALL_IDS, chatMessages, chatReader, chatTool } from '../../models/wire/chat.js';
import type { Format } from './format.js';

/** OpenAI's Chat Completions, with one server's rules. */
export function chatFormat(quirks: Quirks): Format {
  return {
    declare: ({ tools, names }) => tools.map((tool) => chatTool(tool, names, quirks)),
    isWhole: ({ choices }) => Array.isArray(choices) && isObject(choices[0]?.message),
    isEvent: ({ choices }) => Array.isArray(choices) && isObject(choices[0]?.delta),
    findFault,
    toEvents({ choices }) {
      const { message, finish_reason } = asNode(Array.isArray(choices) ? choices[0] : undefined);
      // Without a distinct index, a call could be taken for a fragment of the one before it.
      const tool_calls = asList(asNode(message).tool_calls).map((call, index) => ({ ...asNode(call), index }));
      return [{ choices: [{ delta: { ...asNode(message), tool_calls }, finish_reason: finish_reason || 'stop' }] }];
    },
    reader: (audience) => chatReader(audience, audience.tools, quirks),
    idsIn: CALL_IDS.idsIn as Format['idsIn'],
    render: (messages, audience) => chatMessages({ messages, tools: audience.tools }, audience, quirks),
  };
}

function findFault({ choices }: Record<string, unknown>): string | undefined {
  const { message, delta } = asNode(Array.isArray(choices) ? choices[0] : undefined);
  const { tool_calls, function_call, toolCalls } = asNode(message ?? delta);
  if (asList(tool_calls).length > 0) return undefined;
  if (asNode(function_call).name) return 'it has a legacy "function_call". Send "tools" in place of "functions"';
  return asList(toolCalls).length > 0
    ? 'it has "toolCalls" for "tool_calls". Pass the JSON that the API sent'
    : undefined;
}
