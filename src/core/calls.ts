import { MAX_ERROR_BYTES } from './bounds.js';
import type { Json, JsonObject } from './json.js';
import type { StopReason, ToolCall, ToolMessage } from './messages.js';
import type { Approval, HandOver, Pause, Resolution, SignInPause } from './pause.js';
import { fitText } from './text.js';

/** How the workflow must schedule a tool's calls. It travels with each call, so a deploy never changes a replay. */
export interface CallPolicy {
  parallelSafe: boolean;
  atMostOnce: boolean;
  /** Whether the tool can find out for itself what became of a call. */
  canLookUp?: boolean;
  attempts: number;
  timeoutMs: number;
  /** The tools that must have succeeded first. */
  requires?: string[];
  isStateful?: boolean;
  /** Where it runs, if not beside the workflow. */
  taskQueue?: string;
  /** No worker runs it. It pauses as this kind, and the answer is its result. */
  pausesAs?: HandOver['kind'];
  /** The call runs this agent, as a child workflow. */
  agent?: string;
  /** The run brought it, so no worker has it. */
  isBrought?: boolean;
  origin?: Origin;
}

/** Where a connector's tool is found. Its name in a turn will not do, as that depends on what other servers listed. */
export interface Origin {
  connector: string;
  name: string;
}

/** What must happen next to a call. Each move yields the next, until one is `done`. */
export type Move = CheckMove | PauseMove | RunMove | LookUpMove | DoneMove;

export interface CheckMove {
  kind: 'check';
  /** The arguments of a call that has passed once, and has since waited. */
  checked?: JsonObject;
}

export type PauseMove =
  | { kind: 'pause'; for: 'approval'; input: JsonObject; expiresInMs?: number }
  | { kind: 'pause'; for: 'unknown_outcome'; input: JsonObject; reason: string }
  | { kind: 'pause'; for: HandOver['kind']; input: JsonObject }
  /** A call may need several sign-ins, so the activity that makes the link names the pause. */
  | { kind: 'pause'; for: 'sign_in'; input: JsonObject; isChecked: boolean; link: NamedLink };

export type NamedLink = Omit<SignInPause, 'kind' | 'callId' | 'tool' | 'input'>;

export interface RunMove {
  kind: 'run';
  /** The arguments that passed `checkCall`. Absent, `runTool` checks the model's arguments itself. */
  checked?: JsonObject;
  approval?: Approval;
  /** Set when a deploy may have changed how the call must be scheduled. */
  policy?: CallPolicy;
}

/** An `atMostOnce` call has ended with its outcome unknown. */
export interface LookUpMove {
  kind: 'lookUp';
  input: JsonObject;
  reason: string;
}

export interface DoneMove {
  kind: 'done';
  content: string;
  isError: boolean;
  /** The tool's state from now on, if the call changed it. */
  state?: Json;
}

/** After a sign-in, a call is checked again. */
export type AnsweredMove = CheckMove | RunMove | DoneMove;

/** What an answer does to its call, or why it is rejected. */
export type Judgement = { resolution: Resolution; move: AnsweredMove } | string;

/** The judgement on one answer to a pause. */
export type Verdict = { pauseId: string; answerId?: string } & (
  | { accepted: true; callId: string; at: string; resolution: Resolution; move: AnsweredMove }
  | { accepted: false; reason: string }
);

export type Acceptance = Verdict & { accepted: true };

/** Ends a call with an error that the model can read. */
export function failure(message: string): DoneMove {
  return { kind: 'done', content: fitText(message, MAX_ERROR_BYTES), isError: true };
}

export function describeUnknownTool(name: string, offered: readonly { name: string }[]): string {
  const names = offered.map((tool) => tool.name).join(', ') || 'none';
  return `There is no tool named "${name}". The available tools are: ${names}.`;
}

/** Why none of a reply's calls may run, if its ending forbids them. */
export function findStopFault(stop: StopReason): string | undefined {
  return stop === 'truncated' || stop === 'refused'
    ? `This call did not run, because the reply was ${stop}.`
    : undefined;
}

export function expiry({ id, kind }: Pick<Pause, 'id' | 'kind'>, callId: string, at: string): Verdict {
  const [reason, cause] =
    kind === 'sign_in'
      ? ['The user did not sign in before the link expired.', 'the user did not sign in']
      : ['Nobody answered before the approval expired.', 'nobody approved it'];
  return {
    pauseId: id,
    accepted: true,
    callId,
    at,
    resolution: { outcome: 'expired', reason },
    move: failure(`This call was denied, because ${cause} in time. It did not run.`),
  };
}

/** Sign-ins apart, a call pauses at most once for each kind, so the two together name the pause. */
export function toPause(call: ToolCall, move: PauseMove, idempotencyKey: string, nowMs: number): Pause {
  const paused = { callId: call.id, tool: call.name, input: move.input };
  if (move.for === 'sign_in') return { kind: move.for, ...paused, ...move.link };
  if (move.for === 'unknown_outcome') {
    return { id: `${call.id}-outcome`, kind: move.for, ...paused, reason: move.reason, idempotencyKey };
  }
  if (move.for !== 'approval') return { id: `${call.id}-result`, kind: move.for, ...paused } as HandOver;
  const expiresAt = move.expiresInMs === undefined ? undefined : new Date(nowMs + move.expiresInMs).toISOString();
  return { id: `${call.id}-approval`, kind: move.for, ...paused, expiresAt };
}

export function toResult(call: ToolCall, { content, isError }: DoneMove): ToolMessage {
  return { role: 'tool', callId: call.id, name: call.name, content, isError };
}
