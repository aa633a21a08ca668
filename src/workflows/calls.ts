import { ActivityFailure, condition, isCancellation, sleep } from '@temporalio/workflow';
import { MAX_AGENT_DEPTH, resultBytesFor } from '../core/bounds.js';
import {
  type CheckMove,
  type DoneMove,
  failure,
  type LookUpMove,
  type Move,
  type PauseMove,
  type RunMove,
  toPause,
  toResult,
} from '../core/calls.js';
import type { RunningPlan } from '../core/carried.js';
import { type Budget, isUsedUp, leftOf } from '../core/limits.js';
import type { ToolCall, ToolMessage } from '../core/messages.js';
import type { Approval } from '../core/pause.js';
import { type CallInput, type CallPlan, NOT_STARTED, type Reply, type ResultInput } from '../core/protocol.js';
import { toRealCall } from '../core/routing.js';
import { findUnmet, isHeld, nextToStart } from '../core/slots.js';
import { checkCall, lookUp, runTool } from './activities.js';
import { describeFailure, isCancelled, throwIfCancelled } from './failures.js';
import { publish } from './records.js';
import type { RunState } from './state.js';
import { delegate } from './sub-agent.js';

/** How often a call with one attempt is handed out while workers vouch that they did not begin it. */
const MAX_HANDOUTS = 3;
/** A service that turns every new token away must not keep its user signing in. */
const MAX_SIGN_INS = 2;

interface OpenCall extends CallPlan {
  call: ToolCall;
  running: boolean;
  mayHaveRun: boolean;
  /** Whether it has waited since its checks, for a person or for another call. */
  hasWaited: boolean;
  /** How often a worker has vouched that it did not begin it. */
  declines: number;
  signIns: number;
  approval?: Approval;
  /** Its sub-agent's part of the budget, while that runs. */
  share?: Budget;
}

/** The calls of one reply. */
interface Batch {
  run: RunState;
  calls: OpenCall[];
  plan: RunningPlan;
}

/** Gives each call of a reply exactly one result, in the model's order, even if the turn is cancelled meanwhile. */
export async function settleCalls(run: RunState, plan: RunningPlan, reply: Reply): Promise<ToolMessage[]> {
  const calls = reply.message.calls.map((call, position): OpenCall => {
    const callPlan = reply.plans[position];
    if (!callPlan) throw new Error(`Call ${call.id} came without a plan.`);
    const fresh = { running: false, mayHaveRun: false, hasWaited: false, declines: 0, signIns: 0 };
    return { ...callPlan, call: toRealCall(call), ...fresh };
  });
  const batch = { run, calls, plan };
  // Checks come first, so that all pauses open together and no call overtakes one that is still being checked.
  const toCheck = calls.filter((open) => open.move.kind === 'check' && !isHeld(open, calls));
  await Promise.all(toCheck.map((open) => advance(batch, open)));
  return Promise.all(
    calls.map(async (open) => {
      while (open.move.kind !== 'done') await advance(batch, open);
      return toResult(open.call, open.move);
    }),
  );
}

/** The SDK takes a stack trace for every promise in a workflow, so the way to running a call makes few of them. */
async function advance(batch: Batch, open: OpenCall): Promise<void> {
  try {
    if (open.move.kind === 'run') {
      open.policy = open.move.policy ?? open.policy;
      open.approval = open.move.approval;
      if (open.declines > 0) await sleep('1 s');
      const isNext = (): boolean => nextToStart(batch.calls, batch.plan.toolConcurrency) === open;
      const readyAtMs = Date.now();
      // Another call can take the slot between the condition's turning true and this code's resuming.
      while (!isNext()) await condition(isNext);
      open.hasWaited ||= Date.now() > readyAtMs;
    } else if (open.move.kind === 'check' && isHeld(open, batch.calls)) {
      // Whether a call needs approval can depend on the state that the one before it leaves.
      await condition(() => !isHeld(open, batch.calls));
    }
    throwIfCancelled();
    open.move = await makeMove(batch, open);
    if (open.move.kind === 'done') remember(batch.run, open.call, open.move);
  } catch (error) {
    if (!(error instanceof ActivityFailure || isCancellation(error))) throw error;
    open.move = isCancelled() ? settle(open, describeCancelled(open)) : afterFailure(open, error);
  } finally {
    // The slot is freed together with the change of move, so that no other call sees one without the other.
    if (open.running) batch.run.runningCalls--;
    open.running = false;
  }
}

function makeMove(batch: Batch, open: OpenCall): Promise<Move> | Move {
  const { run, plan } = batch;
  const { call, move, policy, idempotencyKey } = open;
  const unmet = findUnmet(policy, run.succeeded);
  if (unmet !== undefined) return settle(open, unmet);
  const input: CallInput = {
    run: run.progress.scope,
    call,
    idempotencyKey,
    state: run.states.get(call.name),
    isBrought: policy.isBrought,
    origin: policy.origin,
  };
  const room = {
    bytes: resultBytesFor(batch.calls.length, run.window.spareTokens(plan.model.contextTokens)),
    canStore: plan.storesResults,
  };
  const forResult: ResultInput = { ...input, room, approval: open.approval };
  switch (move.kind) {
    case 'check':
      open.hasWaited = false;
      return checkCall({ ...input, ...withArguments(call, move), approval: open.approval }).then((checked) => {
        open.policy = checked.policy ?? open.policy;
        return checked.move;
      });
    case 'pause':
      return plan.unattended ? settle(open, describeUnattended(move)) : pause(run, open, move, forResult);
    case 'run':
      if (!policy.pausesAs && !policy.agent) return dispatch(run, open, move, forResult);
      // A worker checks a call again just before it runs. The caller cannot, nor can a child workflow.
      if (open.hasWaited) return { kind: 'check', checked: move.checked };
      if (policy.pausesAs) return { kind: 'pause', for: policy.pausesAs, input: move.checked ?? call.input };
      return startSubAgent(batch, open, { ...forResult, call: withArguments(call, move).call });
    case 'lookUp':
      return lookUp(policy, { ...forResult, call: { ...call, input: move.input } }).then(
        (found) => found ?? askForOutcome(move),
      );
    case 'done':
      return move;
  }
}

async function pause(run: RunState, open: OpenCall, move: PauseMove, input: ResultInput): Promise<Move> {
  if (move.for === 'sign_in') {
    if (++open.signIns > MAX_SIGN_INS)
      return settle(open, 'This call did not run, because signing in gave no token that works.');
    // The attempt that asked for the sign-in did nothing, though an earlier one may have.
    open.mayHaveRun &&= open.policy.attempts > 1;
  }
  open.hasWaited = true;
  open.mayHaveRun ||= move.for === 'client_tool';
  const { move: next } = await run.pauses.wait(toPause(open.call, move, open.idempotencyKey, Date.now()), input);
  return next.kind === 'check' && move.for === 'sign_in' && move.isChecked ? { ...next, checked: move.input } : next;
}

function dispatch(run: RunState, open: OpenCall, move: RunMove, input: ResultInput): Promise<Move> {
  takeSlot(run, open);
  return runTool(open.policy, { ...input, ...withArguments(open.call, move), isAtMostOnce: open.policy.atMostOnce });
}

/** What is left of the budget is divided among the reply's sub-agents, so that together they keep within it. */
function startSubAgent({ run, plan, calls }: Batch, open: OpenCall, input: ResultInput): Promise<Move> | Move {
  const { scope, summary } = run.progress;
  if ((scope.lineage?.depth ?? 0) >= MAX_AGENT_DEPTH)
    return settle(open, `This call did not run, because sub-agents go at most ${MAX_AGENT_DEPTH} deep.`);
  const unfinished = calls.filter(({ policy, move }) => policy.agent && move.kind !== 'done');
  const promised = unfinished.flatMap(({ share }) => share ?? []);
  const share = leftOf(plan.limits, summary.usage, promised, unfinished.length - promised.length);
  if (isUsedUp(share)) return settle(open, 'This call did not run, because the budget is used up.');
  open.share = share;
  takeSlot(run, open);
  return delegate(run, open.policy.agent ?? '', input, share);
}

function takeSlot(run: RunState, open: OpenCall): void {
  open.running = true;
  open.mayHaveRun = true;
  run.runningCalls++;
}

function withArguments(call: ToolCall, { checked }: CheckMove | RunMove): { call: ToolCall; isChecked: boolean } {
  return { call: { ...call, input: checked ?? call.input }, isChecked: checked !== undefined };
}

/** Keeps what later calls need to know of this one. */
function remember({ states, succeeded }: RunState, { name }: ToolCall, { state, isError }: DoneMove): void {
  if (state !== undefined) states.set(name, state);
  if (!isError) succeeded.add(name);
}

/** The move after an activity has used up its attempts. */
function afterFailure(open: OpenCall, error: unknown): Move {
  const { move, call, policy } = open;
  const { code, message } = describeFailure(error);
  if (move.kind === 'lookUp')
    return askForOutcome({ ...move, reason: `${move.reason} (Looking it up failed: ${message})` });
  if (move.kind !== 'run') return settle(open, `The call did not run, because checking it failed: ${message}`);
  if (code === NOT_STARTED && policy.attempts === 1) {
    open.mayHaveRun = false;
    return ++open.declines < MAX_HANDOUTS ? move : settle(open, `The call did not run: ${message}`);
  }
  if (!policy.atMostOnce) return settle(open, `The tool failed: ${message}`);
  const unknown: LookUpMove = { kind: 'lookUp', input: move.checked ?? call.input, reason: message };
  return policy.canLookUp ? unknown : askForOutcome(unknown);
}

function askForOutcome({ input, reason }: LookUpMove): Move {
  return { kind: 'pause', for: 'unknown_outcome', input, reason };
}

function describeUnattended(move: PauseMove): string {
  if (move.for === 'unknown_outcome') {
    return `This call may or may not have taken effect, and nobody can be asked. Do not repeat it. ${move.reason}`;
  }
  const needed = move.for === 'approval' ? 'approval' : move.for === 'sign_in' ? 'the user to sign in' : 'an answer';
  return `This call did not run, because it needs ${needed} and the run is unattended.`;
}

function describeCancelled({ mayHaveRun }: OpenCall): string {
  return mayHaveRun
    ? 'This call was cancelled after it began. It may or may not have taken effect.'
    : 'This call was cancelled before it ran.';
}

/** Ends a call with an error that no activity's result holds. */
function settle({ call }: OpenCall, message: string): DoneMove {
  const move = failure(message);
  publish({ type: 'settled', callId: call.id, move });
  return move;
}
