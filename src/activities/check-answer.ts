import { isDeepStrictEqual } from 'node:util';
import { MAX_ERROR_BYTES } from '../core/bounds.js';
import { type Choice, expiry, failure, type Judgement, type Verdict, withEarlierAttempt } from '../core/calls.js';
import { type ApprovalAnswer, findAnswerFault, originOf, SIGNAL_FOR, type SubmitAnswer } from '../core/pause.js';
import { timeOf } from '../history/source.js';
import type { CheckAnswerInput, SentAnswer } from '../protocol/activities.js';
import { fitText } from '../text/fit.js';
import type { ToolContext } from '../tools/context.js';
import { finish, type Outcome, objectionOf, validateArguments } from '../tools/invoke.js';
import type { Tool } from '../tools/tool.js';
import { SignInNeeded } from '../tools/tool-error.js';
import { admit } from './admit.js';
import { ownHistory, toolContext } from './context.js';
import { findTool, requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';
import { askToSignInFirst, judgeSignIn } from './sign-in.js';
import { runUserCode } from './user-code.js';

const CHECK_TIMEOUT_MS = 60_000;

interface Received {
  at: string;
  payload: Record<string, unknown>;
}

/** Judges one answer to a pause. A rejected answer changes nothing, and the call goes on waiting. */
export async function checkAnswer(host: Host, input: CheckAnswerInput): Promise<Verdict> {
  const { pause, call, answer } = input;
  const { at, payload } = 'signal' in answer ? await readSignal(host, answer) : fromChoice(answer);
  if (pause.expiresAt !== undefined && at > pause.expiresAt) return expiry(pause, call.id, at);

  const judgement = await runUserCode(() => judge(host, input, payload, at), timeoutFor(input)).catch(
    (error: unknown) => {
      if (error instanceof SignInNeeded) return askToSignInFirst(host, input.run, error.need);
      throw error;
    },
  );
  const { answerId, by } = originOf(payload);
  const ids = { pauseId: pause.id, answerId };
  if (typeof judgement !== 'string') return { ...ids, accepted: true, callId: call.id, at, ...judgement };
  const reason = fitText(judgement, MAX_ERROR_BYTES);
  return { ...ids, accepted: false, reason, ...('signal' in answer && { at, by }) };
}

/** A submitted result may have to wait for the store. Any other answer waits only for the user's checks. */
function timeoutFor({ pause }: CheckAnswerInput): number | undefined {
  return SIGNAL_FOR[pause.kind] === 'approval' ? CHECK_TIMEOUT_MS : undefined;
}

/** History says when the server received a signal. A workflow knows only when a worker got to it, perhaps days later. */
async function readSignal(host: Host, { signal, ordinal }: SentAnswer): Promise<Received> {
  const history = ownHistory(host);
  let seen = 0;
  for await (const event of history.forward({ follow: false })) {
    const { signalName, input } = event.workflowExecutionSignaledEventAttributes ?? {};
    if (signalName === signal && seen++ === ordinal)
      return { at: timeOf(event), payload: await history.decode(input?.payloads) };
  }
  throw new Error('The run’s history does not hold the answer’s signal.');
}

function fromChoice({ at, ...payload }: Choice): Received {
  return { at, payload };
}

async function judge(host: Host, input: CheckAnswerInput, sent: Received['payload'], at: string): Promise<Judgement> {
  const { kind, id } = input.pause;
  const signal = 'signal' in input.answer ? input.answer.signal : 'approval';
  if (signal !== SIGNAL_FOR[kind]) {
    return `This pause is of the kind "${kind}". Answer it with ${SIGNAL_FOR[kind] === 'approval' ? 'approve or deny' : 'submit'}.`;
  }
  // Other languages send null for a field that is not set.
  const fields = Object.entries(sent).filter(([key, value]) => value !== null || (key === 'result' && !sent.error));
  const payload = { ...Object.fromEntries(fields), id };
  const fault = findAnswerFault(signal, payload);
  if (fault !== undefined) return `The answer cannot be used: ${fault}.`;
  if (kind === 'sign_in') return judgeSignIn(host, payload as ApprovalAnswer, input);
  if (signal === 'approval') return judgeApproval(host, payload as ApprovalAnswer, input, at);
  return (payload as SubmitAnswer).retry ? judgeRetry(host, payload, input) : takeOutcome(host, payload, input);
}

async function takeOutcome(
  host: Host,
  { result, error, by }: SubmitAnswer,
  input: CheckAnswerInput,
): Promise<Judgement> {
  let outcome: Outcome = error === undefined ? { result } : { error };
  // What a person says of an unknown outcome is not in the form that `postprocess` expects.
  const tool = input.pause.kind === 'client_tool' && error === undefined ? await toolOf(host, input) : undefined;
  if (tool?.internals.postprocess) outcome = await finish(tool, result, await toolContext(host, tool, input));
  if (input.pause.kind === 'unknown_outcome' && error === undefined) outcome.isUncounted = true;
  return { resolution: { outcome: 'submitted', by }, move: await keepResult(host, input, outcome, { isAnswer: true }) };
}

/** A retry may be a second effect, so a call that had to be approved needs someone who could have approved it. */
async function judgeRetry(host: Host, { by }: SubmitAnswer, input: CheckAnswerInput): Promise<Judgement> {
  const { call, pause, approval } = input;
  if (pause.kind !== 'unknown_outcome')
    return 'Only an unknown outcome can be retried. Submit a "result" or an "error".';
  const tool = await toolOf(host, input);
  if (!tool) return 'The tool no longer exists, so the call cannot run again. Submit a "result" or an "error".';
  const admission = await validateArguments(tool, call.input);
  if (!admission.admitted) return admission.reason;
  const authorize = approval && tool.internals.approval?.authorize;
  const decision = { approved: true, by, input: admission.value, edited: false, remember: false };
  const objection =
    authorize &&
    (await objectionOf('authorize', async () => authorize(decision, await toolContext(host, tool, input))));
  if (objection !== undefined) return objection;
  return {
    resolution: { outcome: 'submitted', by, retry: true },
    move: { kind: 'run', checked: call.input, approval, policy: tool.internals.policy, retry: pause.id },
  };
}

/** Gives nothing if a deploy has removed the tool. Until the last handout, another worker may have it. */
function toolOf(host: Host, input: CheckAnswerInput): Promise<Tool | undefined> {
  return input.isLastHandout ? findTool(host, input) : requireTool(host, input);
}

async function judgeApproval(
  host: Host,
  answer: ApprovalAnswer,
  input: CheckAnswerInput,
  at: string,
): Promise<Judgement> {
  const { call } = input;
  const { approved, by, reason, remember = false } = answer;
  const tool = await toolOf(host, input);
  if (!tool) {
    const move = failure('This call did not run, because the tool no longer exists.');
    return { resolution: { outcome: approved ? 'approved' : 'denied', by, reason }, move };
  }
  const { authorize, allowRemember } = tool.internals.approval ?? {};
  if ((remember || !('signal' in input.answer)) && !allowRemember) {
    return `Tool "${tool.name}" does not allow a choice to be remembered. Answer again without "remember".`;
  }

  // A deploy may have made the context invalid, which need not stand in the way of a plain answer.
  const ctx = (): Promise<ToolContext> => toolContext(host, tool, input);
  const edit = approved && !isDeepStrictEqual(answer.input ?? call.input, call.input) ? answer.input : undefined;
  const admission = await (edit
    ? admit(host.agent(input.run.agent), tool, { ...call, input: edit, isRaw: false }, await ctx())
    : validateArguments(tool, call.input));
  if (!admission.admitted && approved) return admission.reason;

  const edited = edit !== undefined;
  // A deploy may have made the arguments invalid. It must still be possible to deny the call.
  const decision = { approved, by, reason, input: admission.admitted ? admission.value : call.input, edited, remember };
  const objection = authorize && (await objectionOf('authorize', async () => authorize(decision, await ctx())));
  if (objection !== undefined) return objection;

  const checked = edited && admission.admitted ? admission.json : call.input;
  const resolution = { by, reason, remember: remember || undefined, input: edited ? checked : undefined };
  if (approved) {
    return {
      resolution: { outcome: 'approved', ...resolution },
      move: { kind: 'run', checked, approval: { by, at, edited }, policy: tool.internals.policy },
    };
  }
  const denial = failure(`A person denied this call, so it did not run.${reason ? ` Their reason: ${reason}` : ''}`);
  const move = input.mayHaveRun ? withEarlierAttempt(denial, tool.internals.policy) : denial;
  return { resolution: { outcome: 'denied', ...resolution }, move };
}
