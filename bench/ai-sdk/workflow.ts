import { temporalProvider } from '@temporalio/ai-sdk/workflow';
import { proxyActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';
import { INSTRUCTIONS, MODEL, TOOL } from '../wording.js';

const { readRecord } = proxyActivities<{ readRecord(input: { key: string }): Promise<string> }>({
  startToCloseTimeout: '1 min',
});

export async function reader(prompt: string, maxSteps: number): Promise<{ text: string; calls: number }> {
  const { text, steps } = await generateText({
    model: temporalProvider.languageModel(MODEL),
    system: INSTRUCTIONS,
    prompt,
    tools: {
      [TOOL.name]: tool({
        description: TOOL.description,
        inputSchema: z.object({ key: z.string() }),
        // `execute` is also handed the whole conversation. Passing the activity itself would record that once more.
        execute: (input) => readRecord(input),
      }),
    },
    stopWhen: stepCountIs(maxSteps),
  });
  return { text, calls: steps.flatMap((step) => step.toolResults).length };
}
