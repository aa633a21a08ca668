import { withAnswerSchema } from '../agents/answer-schema.js';
import { type ReadOutput, readOutput, toFault } from '../agents/output.js';
import { messageOf } from '../errors/errors.js';
import type { JsonObject } from '../json/values.js';
import type { ModelReply } from '../models/model.js';
import type { HostedAgent } from './hosted-agent.js';
import { runUserCode, throwIfInterrupted } from './user-code.js';

const TIMEOUT_MS = 30_000;

/** A refinement that throws or hangs counts against the answer. Failing the activity would pay for the reply again. */
export async function checkOutput(
  { definition }: HostedAgent,
  { stop, calls, text }: ModelReply,
  answerSchema?: JsonObject,
): Promise<ReadOutput> {
  if (stop !== 'done' || calls.length > 0) return {};
  try {
    return await runUserCode(() => readOutput(text, withAnswerSchema(definition.output, answerSchema)), TIMEOUT_MS);
  } catch (error) {
    throwIfInterrupted();
    return toFault(`checking it failed (${messageOf(error)})`);
  }
}
