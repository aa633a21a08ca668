import { isDeepStrictEqual } from 'node:util';
import { MAX_ERROR_BYTES } from '../core/bounds.js';
import { type DoneMove, expiry, failure, type RunMove, type Verdict } from '../core/calls.js';
import {
  type ApprovalAnswer,
  answerIdOf,
  findAnswerFault,
  type Resolution,
  SIGNAL_FOR,
  type SubmitAnswer,
} from '../core/pause.js';
import type { CheckAnswerInput, RawAnswer } from '../core/protocol.js';
import { fitText } from '../core/text.js';
import { timeOf } from '../history/source.js';
import { toResultText } from '../tools/result-text.js';
import { admit, objectionOf, validateArguments } from './admit.js';
import { ownHistory, toolContext } from './context.js';
import { type Host, toolOf } from './host.js';
import { runUserCode } from './user-code.js';

/** What an answer does to its call, or why it is rejected. */
type Judgement = { resolution: Resolution; move: RunMove | DoneMove } | string;

/** Judges one answer to a pause. A rejected answer changes nothing, and the call goes on waiting. */
export async function checkAnswer(host: Host, input: CheckAnswerInput): Promise<Verdict> {
  const { pause, call, answer } = input;
  const at = answer.rememberedAt ?? (await arrivalOf(answer));
  if (pause.expiresAt !== undefined && at > pause.expiresAt) return expiry(pause.id, call.id, at);

  const judgement = await runUserCode(() => judge(host, input, at));
  const ids = { pauseId: pause.id, answerId: answerIdOf(answer.payload) };
  if (typeof judgement === 'string') return { ...ids, accepted: false, reason: fitText(judgement, MAX_ERROR_BYTES) };
  return { ...ids, accepted: true, callId: call.id, at, ...judgement };
}

/** When the server received the signal. A workflow knows only when a worker got to it, which may be days later. */
async function arrivalOf({ signal, payload }: RawAnswer): Promise<string> {
  const history = ownHistory();
  for await (const event of history.backward()) {
    const { signalName, input } = event.workflowExecutionSignaledEventAttributes ?? {};
    if (signalName === signal && isDeepStrictEqual(await history.decode(input?.payloads), payload))
      return timeOf(event);
  }
  throw new Error('The run’s history does not hold the answer’s signal.');
}

async function judge(host: Host, input: CheckAnswerInput, at: string): Promise<Judgement> {
  const { kind, id } = input.pause;
  const { signal } = input.answer;
  if (signal !== SIGNAL_FOR[kind]) {
    return `This pause is of the kind "${kind}". Answer it with ${kind === 'approval' ? 'approve or deny' : 'submit'}.`;
  }
  // Other languages send null for a field that is not set.
  const fields = Object.entries(input.answer.payload).filter(([key, value]) => value !== null || key === 'result');
  const payload = { ...Object.fromEntries(fields), id };
  const fault = findAnswerFault(signal, payload);
  if (fault !== undefined) return `The answer cannot be used: ${fault}.`;
  return signal === 'submit' ? takeOutcome(payload, input) : judgeApproval(host, payload as ApprovalAnswer, input, at);
}

function takeOutcome({ result, error, by }: SubmitAnswer, { resultBytes }: CheckAnswerInput): Judgement {
  const content = fitText(error ?? toResultText(result), resultBytes);
  return { resolution: { outcome: 'submitted', by }, move: { kind: 'done', content, isError: error !== undefined } };
}

async function judgeApproval(
  host: Host,
  answer: ApprovalAnswer,
  input: CheckAnswerInput,
  at: string,
): Promise<Judgement> {
  const { call } = input;
  const { approved, by, reason, remember = false } = answer;
  const agent = host.agent(input.run.agent);
  const tool = toolOf(agent, call.name);
  const { authorize, allowRemember } = tool.internals.approval ?? {};
  if ((remember || input.answer.rememberedAt) && !allowRemember) {
    return `Tool "${tool.name}" does not allow a choice to be remembered. Answer again without "remember".`;
  }

  const ctx = await toolContext(host, input);
  const edit = approved && !isDeepStrictEqual(answer.input ?? call.input, call.input) ? answer.input : undefined;
  const admission = await (edit
    ? admit(agent, tool, { ...call, input: edit }, ctx)
    : validateArguments(tool, call.input));
  if (!admission.admitted && approved) return admission.reason;

  const edited = edit !== undefined;
  // A deploy may have made the arguments invalid. It must still be possible to deny the call.
  const decision = { approved, by, reason, input: admission.admitted ? admission.value : call.input, edited, remember };
  const objection = authorize && (await objectionOf('authorize', () => authorize(decision, ctx)));
  if (objection !== undefined) return objection;

  const checked = edited && admission.admitted ? admission.json : call.input;
  const resolution = { by, reason, remember: remember || undefined, input: edited ? checked : undefined };
  if (approved) {
    return {
      resolution: { outcome: 'approved', ...resolution },
      move: { kind: 'run', checked, approval: { by, at, edited } },
    };
  }
  const move = failure(`A person denied this call, so it did not run.${reason ? ` Their reason: ${reason}` : ''}`);
  return { resolution: { outcome: 'denied', ...resolution }, move };
}
