/** The form that a request wants its answer in: text, JSON, or a call of one of its own tools. */
import type { JsonObject } from '../../client/index.js';
import type { BroughtTool } from '../../core/start.js';
import { jsonBytes } from '../../json/values.js';
import { preview } from '../../text/fit.js';
import { invalid } from '../errors.js';
import type { ChatRequest } from './schema.js';

/** OpenAI takes 120,000 characters of names and values. */
const MAX_SCHEMA_BYTES = 200_000;

export interface AnswerFormat {
  /** The caller's tools that the model is offered. */
  tools?: BroughtTool[];
  /** What the answer must fit, and the words that tell the model so. */
  json?: { schema: JsonObject; rule: string };
  /** The tool whose arguments that answer is, if the request forces a call. */
  forced?: string;
  /** The answer's text ends before the first of these. */
  stops: string[];
}

/**
 * Frameworks force a call to get typed output. An agent must be free to use its own tools first, so it is asked for
 * the arguments as its answer, which is checked and repaired like any other.
 */
export function formOf(request: ChatRequest): AnswerFormat {
  const { tools, isForced } = chooseTools(request);
  const stops = [request.stop ?? []].flat().filter(Boolean);
  if (!isForced) return { tools, json: toJsonForm(request), stops };
  const [only, another] = tools ?? [];
  if (!only || another) {
    throw invalid(
      'tool_choice: An agent cannot be made to call one of several tools, or one of its own. ' +
        'Name one of your "tools", or use "auto".',
    );
  }
  const purpose = `It is used as the arguments of "${only.name}". ${only.description}`;
  return { json: askFor({ type: 'object', ...only.input }, purpose), forced: only.name, stops };
}

function chooseTools({ tools: given, tool_choice: choice }: ChatRequest): { tools?: BroughtTool[]; isForced: boolean } {
  const tools = given?.map(({ function: { name, description, parameters } }) => ({
    name,
    description: description ?? '',
    input: parameters ?? { type: 'object', properties: {} },
  }));
  if (choice === 'none') return { isForced: false };
  if (!choice || typeof choice === 'string') return { tools, isForced: choice === 'required' || choice === 'any' };
  const { mode, tools: named } =
    choice.type === 'function' ? { mode: 'required', tools: [choice] } : choice.allowed_tools;
  const byName = new Map(tools?.map((tool) => [tool.name, tool]));
  const chosen = named.map(({ function: { name } }) => {
    const tool = byName.get(name);
    if (tool) return tool;
    throw invalid(`tool_choice: An agent cannot be made to call "${preview(name, 128)}", which is not in "tools".`);
  });
  return { tools: chosen, isForced: mode === 'required' };
}

function toJsonForm({ response_format: format }: ChatRequest): AnswerFormat['json'] {
  if (!format || format.type === 'text') return undefined;
  if (format.type === 'json_object') return askFor(format.schema ?? { type: 'object' });
  return askFor(format.json_schema.schema ?? { type: 'object' }, format.json_schema.description ?? '');
}

function askFor(schema: JsonObject, purpose = ''): AnswerFormat['json'] {
  if (jsonBytes(schema) > MAX_SCHEMA_BYTES)
    throw invalid(`The answer’s schema is larger than ${MAX_SCHEMA_BYTES} bytes. Shorten it.`);
  const rule = [
    'Give your final answer as one JSON value, with no other text.',
    purpose.trim(),
    `It must fit this JSON Schema:\n${JSON.stringify({ ...schema, $schema: undefined })}`,
  ];
  return { schema, rule: rule.filter(Boolean).join(' ') };
}

export function cutAtStop(text: string, { stops }: AnswerFormat): string {
  return text.slice(0, Math.min(...stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0)));
}
