/**
 * Everything that a run writes to Temporal. The workflow, the activities and the readers of history all meet here.
 * Recorded histories hold these names and shapes, so changing one is a migration.
 */
import type { CallPolicy, CheckMove, DoneMove, Move, RunMove, Verdict } from './calls.js';
import type { HookName } from './events.js';
import type { Json, JsonObject } from './json.js';
import type { TurnLimits } from './limits.js';
import type {
  AssistantMessage,
  NativeReply,
  Preamble,
  StopReason,
  ToolCall,
  UserMessage,
  WindowMessage,
} from './messages.js';
import type { AnswerSignal, Pause } from './pause.js';
import type { Ending, RunSummary } from './result.js';
import type { RunStart } from './start.js';
import type { Usage } from './usage.js';

export const WORKFLOW_TYPE = 'pawlAgent';

/** The names are prefixed, so that they can share a worker with other activities. */
export interface Activities {
  'pawl.prepare'(input: PrepareInput): Promise<TurnPlan>;
  'pawl.callModel'(input: CallModelInput): Promise<Reply>;
  'pawl.checkCall'(input: CallInput): Promise<CheckedCall>;
  'pawl.runTool'(input: RunToolInput): Promise<DoneMove | CheckMove>;
  'pawl.checkAnswer'(input: CheckAnswerInput): Promise<Verdict>;
  'pawl.notify'(input: NotifyInput): Promise<void>;
}

export type ActivityName = keyof Activities;
export type InputOf<Name extends ActivityName> = Parameters<Activities[Name]>[0];
export type OutputOf<Name extends ActivityName> = Awaited<ReturnType<Activities[Name]>>;

/** What the user's code is told about the run. */
export type RunScope = Pick<RunStart, 'agent' | 'context' | 'user'>;

export type PrepareInput = Omit<RunStart, 'input'>;

/** All that a turn takes from the agent's definition, fixed when the turn starts. */
export interface TurnPlan {
  preamble: Preamble;
  /** The run's context, with defaults filled in. */
  context?: Json;
  limits: TurnLimits;
  toolConcurrency: number;
  model: { name: string; attempts?: number };
  hooks: HookName[];
}

/** What a step adds to the model's window. Sending only this keeps history linear in the length of the run. */
export interface WindowDelta {
  /** The hash of the window that this extends. Absent, the window starts here. */
  prefix?: string;
  preamble?: Preamble;
  messages: WindowMessage[];
}

export interface CallModelInput {
  agent: string;
  /** With the workflow id, this and the step make call ids unique. */
  firstRunId: string;
  step: number;
  toolChoice: 'auto' | 'none';
  delta: WindowDelta;
}

export interface Reply {
  /** The hash of the window that the model was sent: the next step's prefix. */
  hash: string;
  step: number;
  model: string;
  message: AssistantMessage & { native?: NativeReply };
  /** One for each of the message's calls. */
  plans: CallPlan[];
  stop: StopReason;
  usage: Usage;
}

export interface CallPlan {
  idempotencyKey: string;
  policy: CallPolicy;
  move: Move;
}

export interface CallInput {
  run: RunScope;
  call: ToolCall;
  idempotencyKey: string;
}

export interface CheckedCall {
  policy: CallPolicy;
  move: Exclude<Move, CheckMove>;
}

/** Once a call has been checked, `call.input` holds the checked arguments. */
export interface RunToolInput extends CallInput, Pick<RunMove, 'approval'> {
  isChecked: boolean;
  resultBytes: number;
}

/** The type of the failure by which `runTool` vouches that the tool's code never began. */
export const NOT_STARTED = 'ToolNotStarted';

/** An answer as it arrived. Only its `id` has been looked at. */
export interface RawAnswer {
  signal: AnswerSignal;
  payload: JsonObject;
  /** Set when the answer is a remembered choice, not a signal. */
  rememberedAt?: string;
}

export interface CheckAnswerInput extends CallInput {
  pause: Pick<Pause, 'id' | 'kind'> & { expiresAt?: string };
  answer: RawAnswer;
  resultBytes: number;
}

/** It names the event only. The activity reads the event itself from history. */
export interface NotifyInput {
  run: RunScope;
  hook: HookName;
  pauseId?: string;
  /** Whether `prepare` found the agent and this hook. */
  isPrepared: boolean;
}

/**
 * A fact that no activity's result holds, published by writing it to the memo. Records are small: whatever is large,
 * such as a pause's input or the final text, is already in history.
 */
export type RunRecord =
  | { type: 'paused'; pause: DistributiveOmit<Pause, 'input'> }
  | { type: 'judged'; verdict: Verdict }
  | { type: 'settled'; callId: string; move: DoneMove }
  | { type: 'prompted'; message: UserMessage }
  | { type: 'finished'; ending: Ending; summary: RunSummary };

type DistributiveOmit<Union, Key extends PropertyKey> = Union extends unknown ? Omit<Union, Key> : never;

export const MEMO = {
  agent: 'pawl.agent',
  /** The latest record. History keeps every value that it has had. */
  record: 'pawl.record',
  /** Followed by a pause's id. The key exists while the pause is open, so listing runs shows what is waiting. */
  pausePrefix: 'pawl.pause.',
} as const;

/** An open pause, as the memo shows it. */
export interface PausePreview extends Pick<Pause, 'id' | 'kind' | 'tool'> {
  /** The start of the arguments' JSON. */
  preview: string;
  /** When the pause opened, in ISO 8601. */
  at: string;
}

/** Used only where the namespace has both. */
export const SEARCH_ATTRIBUTES = {
  agent: { name: 'PawlAgent', type: 'KEYWORD' },
  waiting: { name: 'PawlWaiting', type: 'BOOL' },
} as const;
