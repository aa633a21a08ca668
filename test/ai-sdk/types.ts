/** Compiled, never run: the AI SDK's real models and tools fit, with no casts. */
import * as ai6 from 'ai-6';
import * as ai7 from 'ai-7';
import { bedrock as bedrock6 } from 'ai-sdk-bedrock-6';
import { bedrock as bedrock7 } from 'ai-sdk-bedrock-7';
import { google as google6 } from 'ai-sdk-google-6';
import { google as google7 } from 'ai-sdk-google-7';
import { agent, aiSdkModel, aiSdkTools, define } from 'pawl';
import { z } from 'zod';

const models = [
  google6('a'),
  google7('a'),
  bedrock6('a'),
  bedrock7('a'),
  ai7.wrapLanguageModel({ model: google7('a'), middleware: [] }),
];
// @ts-expect-error It is no language model.
aiSdkModel(google7.embedding('a'));

const inputSchema = z.object({ cents: z.number() });
const record = {
  pay: ai6.tool({ inputSchema, needsApproval: ({ cents }) => cents > 1, execute: async ({ cents }) => cents }),
  refund: ai7.tool({
    inputSchema,
    contextSchema: z.object({ key: z.string() }),
    execute: ({ cents }, { context }) => context.key + cents,
    toModelOutput: ({ output }) => ({ type: 'text', value: output }),
  }),
  locate: ai7.tool({ inputSchema, outputSchema: z.string() }),
};
const sets: [ai6.ToolSet, ai7.ToolSet] = [{}, {}];
agent({
  name: 'a',
  model: models.map((model) => aiSdkModel(model)),
  tools: [aiSdkTools(sets[0]), aiSdkTools(sets[1])],
});

define<{ deps: { key: string } }>().agent({
  name: 'a',
  tools: [
    aiSdkTools(record, {
      context: ({ deps }) => ({ key: deps.key }),
      tools: { pay: { atMostOnce: true, approval: ({ cents }: { cents: number }) => cents > 9 } },
    }),
  ],
});
// @ts-expect-error The record has no such tool.
aiSdkTools(record, { tools: { pya: { atMostOnce: true } } });
