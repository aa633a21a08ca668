import { asNode } from '../../json/schema.js';
import type { Json, JsonObject } from '../../json/values.js';
import { CALL_IDS, responsesInput, responsesTool } from '../../models/wire/responses.js';
import { ResponsesReader } from '../../models/wire/responses-reader.js';
import type { Format } from './format.js';

/** OpenAI's Responses API. */
export const responsesFormat: Format = {
  declare: ({ tools, names }) => tools.map((tool) => responsesTool(tool, names)),
  isWhole: ({ output }) => Array.isArray(output),
  isEvent: ({ type }) => typeof type === 'string' && type.startsWith('response.'),
  toEvents: ({ output, status, incomplete_details }) => [
    {
      type: 'response.completed',
      response: { output: (output as Json[]).map(asSent), status: status ?? 'completed', incomplete_details },
    },
  ],
  reader: (audience) => new ResponsesReader(audience),
  idsIn: CALL_IDS.idsIn as Format['idsIn'],
  render: responsesInput,
};

/** The SDK's `parse()` and `stream()` add fields to an item and its parts, which the API refuses in a request. */
function asSent(item: Json): JsonObject {
  const { parsed: _, parsed_arguments: __, ...sent } = asNode(item);
  return Array.isArray(sent.content) ? { ...sent, content: sent.content.map(asSent) } : sent;
}
