/** The part of OpenAI's chat completions that has a meaning for an agent. */
import { z } from '@hono/zod-openapi';
import { JsonObject } from '../routes/requests.js';
import { Pause } from '../routes/responses.js';

const TextPart = z.object({ type: z.literal('text'), text: z.string() });
const RefusalPart = z.object({ type: z.literal('refusal'), refusal: z.string() });
const ImagePart = z.object({ type: z.literal('image_url'), image_url: z.object({ url: z.string() }) });
const FilePart = z.object({
  type: z.literal('file'),
  file: z.object({ file_data: z.string().optional(), filename: z.string().optional() }),
});

const Text = z.union([z.string(), z.array(TextPart)], 'Expected text, or a list of text parts');

const ToolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});

/** Clients send replies back with fields of their own added, so a message's unknown fields are dropped. */
const ChatMessage = z.discriminatedUnion('role', [
  z.object({ role: z.literal('system'), content: Text }),
  z.object({ role: z.literal('developer'), content: Text }),
  z.object({
    role: z.literal('user'),
    content: z.union(
      [z.string(), z.array(z.discriminatedUnion('type', [TextPart, ImagePart, FilePart]))],
      'Expected text, or a list of parts of the types text, image_url and file',
    ),
  }),
  z.object({
    role: z.literal('assistant'),
    content: z.union([z.string(), z.array(z.discriminatedUnion('type', [TextPart, RefusalPart]))]).nullish(),
    tool_calls: z.array(ToolCall).nullish(),
  }),
  z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: Text }),
]);
export type ChatMessage = z.infer<typeof ChatMessage>;

const Tool = z.object({
  type: z.literal('function'),
  function: z.object({ name: z.string(), description: z.string().nullish(), parameters: JsonObject.nullish() }),
});

/** The agent's definition settles these, and many clients send them unasked. */
const IGNORED = [
  'frequency_penalty',
  'logit_bias',
  'max_completion_tokens',
  'max_tokens',
  'metadata',
  'prediction',
  'presence_penalty',
  'prompt_cache_key',
  'prompt_cache_retention',
  'reasoning_effort',
  'safety_identifier',
  'seed',
  'service_tier',
  'stop',
  'store',
  'temperature',
  'top_p',
  'verbosity',
];

/** Any other field is refused: a misspelt `allowed_tools` would otherwise allow every tool. */
export const ChatRequest = z
  .strictObject({
    ...(Object.fromEntries(IGNORED.map((name) => [name, z.unknown().optional().describe('Ignored.')])) as object),
    model: z.string().optional().describe('An agent, or a model that the default agent declares.'),
    messages: z.array(ChatMessage).min(1),
    allowed_tools: z.array(z.string()).nullish().describe('Of the agent’s tools. Absent means all, and [] none.'),
    tools: z.array(Tool).nullish().describe('Tools that you run.'),
    tool_choice: z.enum(['auto', 'none'], 'An agent cannot be made to call a tool; use "auto" or "none"').nullish(),
    parallel_tool_calls: z.boolean().nullish(),
    user: z.string().nullish(),
    stream: z.boolean().nullish(),
    stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
    // To ignore other values of these would give a reply that is not what was asked for.
    n: z.literal(1, 'An agent runs once; leave it out').nullish(),
    logprobs: z.literal(false, 'An agent has none; leave it out').nullish(),
    modalities: z.array(z.literal('text', 'An agent writes only text')).nullish(),
    response_format: z.object({ type: z.literal('text', 'Only "text" is supported') }).nullish(),
  })
  .meta({ id: 'ChatRequest' });
export type ChatRequest = z.infer<typeof ChatRequest>;

export const ChatHeaders = z.object({
  'idempotency-key': z.string().min(1).max(255).optional().describe('Requests with one key share one run.'),
});

export const ChatCompletion = z
  .object({
    id: z.string().describe('The run’s id.'),
    object: z.literal('chat.completion'),
    created: z.int(),
    model: z.string(),
    choices: z.array(
      z.object({
        index: z.int(),
        message: z.object({
          role: z.literal('assistant'),
          content: z.string().nullable(),
          tool_calls: z.array(ToolCall).optional(),
        }),
        finish_reason: z.enum(['stop', 'length', 'tool_calls', 'content_filter']),
      }),
    ),
    usage: z.object({ prompt_tokens: z.int(), completion_tokens: z.int(), total_tokens: z.int() }),
    pawl: z.object({ status: z.string(), text: z.string(), pending: z.array(Pause) }),
  })
  .meta({ id: 'ChatCompletion' });

export const ModelEntry = z.object({
  id: z.string(),
  object: z.literal('model'),
  created: z.int(),
  owned_by: z.string(),
});

export const ModelList = z.object({ object: z.literal('list'), data: z.array(ModelEntry) });
