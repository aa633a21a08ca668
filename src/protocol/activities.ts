/**
 * What the workflow asks of its activities, and what they give back.
 * Recorded histories hold these names and shapes, so changing one is a migration.
 */
import type {
  CallPolicy,
  Choice,
  DoneMove,
  LookUpMove,
  Move,
  NamedLink,
  PauseMove,
  RunMove,
  Verdict,
} from '../core/calls.js';
import type { CompactionReason, HookName, ToolFault } from '../core/events.js';
import type { TurnLimits } from '../core/limits.js';
import type { LooseEnd } from '../core/memory.js';
import type { Preamble, StopReason, ToolCall, WindowMessage, WindowReply } from '../core/messages.js';
import type { AnswerSignal, Pause } from '../core/pause.js';
import type { Ending, RunResult } from '../core/result.js';
import type { SpanRef } from '../core/spans.js';
import type { RunStart } from '../core/start.js';
import type { Usage } from '../core/usage.js';
import type { Compaction, ModelWindow, WindowDelta } from '../core/window.js';
import type { Json } from '../json/values.js';
import type { Gauge, Reopening, Resumption } from './carried.js';
import type { Label } from './search-attributes.js';

export const WORKFLOW_TYPE = 'pawlAgent';

/** The names are prefixed, so that they can share a worker with other activities. */
export interface Activities {
  'pawl.label'(input: Pick<RunScope, 'agent' | 'user'>): Promise<Label[]>;
  'pawl.prepare'(input: PrepareInput): Promise<TurnPlan | SignInsFirst>;
  'pawl.restore'(input: RestoreInput): Promise<Restored>;
  'pawl.replan'(input: ReplanInput): Promise<Replanned>;
  'pawl.reopen'(input: { workflowId: string }): Promise<Reopening | null>;
  'pawl.callModel'(input: CallModelInput): Promise<Reply>;
  'pawl.checkCall'(input: CheckCallInput): Promise<CheckedCall>;
  'pawl.runTool'(input: RunToolInput): Promise<Move>;
  'pawl.checkAnswer'(input: CheckAnswerInput): Promise<Verdict>;
  'pawl.lookUp'(input: LookUpInput): Promise<DoneMove | null>;
  'pawl.collect'(input: CollectInput): Promise<Collected>;
  'pawl.readResult'(input: { workflowId: string }): Promise<RunResult | null>;
  'pawl.compact'(input: CompactInput): Promise<Compacted>;
  'pawl.extend'(input: WindowInput): Promise<{ hash: string }>;
  'pawl.archive'(input: ArchiveInput): Promise<Archived>;
  'pawl.notify'(input: NotifyInput): Promise<void>;
  'pawl.endTrace'(input: EndTraceInput): Promise<void>;
}

export type ActivityName = keyof Activities;
export type InputOf<Name extends ActivityName> = Parameters<Activities[Name]>[0];
export type OutputOf<Name extends ActivityName> = Awaited<ReturnType<Activities[Name]>>;

/** In a turn that is traced, every activity's input also has the turn's span. */
export interface Traced {
  trace?: SpanRef;
}

/** What the input of any activity may have, beside its own fields. */
export interface Handout extends Traced {
  /** So many workers have lacked the agent or tool that the next must not hand the activity back. */
  isLastHandout?: true;
  /** It takes the place of an activity that went to the wrong worker, or lost its worker. */
  isRepeat?: true;
  /** These large fields are left out. They are as in the latest input of this activity and call that has them. */
  omitted?: string[];
}

/** What an activity that runs the user's code is told about the run. */
export type RunScope = Pick<RunStart, 'agent' | 'context' | 'user' | 'execute' | 'lineage'>;

export interface PrepareInput extends Omit<RunStart, 'input' | 'turn'> {
  /** Of the preamble that the window has from an earlier turn. */
  preambleHash?: string;
  /** The connectors whose sign-in is not to be asked for again. */
  asked?: string[];
}

/** These connectors will not list their tools until the user has signed in. */
export interface SignInsFirst {
  signIns: { connector: string; link: NamedLink }[];
}

/** All that a turn takes from the agent's definition, fixed when the turn starts. */
export interface TurnPlan extends Traced {
  /** Absent if it has not changed. */
  preamble?: Preamble;
  preambleHash: string;
  /** The run's context, with defaults filled in. */
  context?: Json;
  limits: TurnLimits;
  /** The agent's own limits, if the turn's could only lower them. An end user's resume cannot go above these. */
  ceiling?: TurnLimits;
  /** The tools of the identity that started the turn. They bind its sub-agents too. */
  permittedTools?: readonly string[];
  toolConcurrency: number;
  unattended?: boolean;
  stream?: boolean;
  clientToolTimeoutMs?: number;
  /** The worker's default for tools. */
  heartbeatTimeoutMs?: number;
  /** Unless the run has `picked` it, a deploy may put another model in its place. */
  model: { name: string; picked?: string; attempts?: number; contextTokens: number };
  /** Whether the preamble offers the tool that reads a stored result. */
  storesResults: boolean;
  /** Whether the preamble asks for an answer that fits a schema. */
  wantsOutput?: true;
  hooks: HookName[];
  /** What the turn must do without. */
  faults?: ToolFault[];
}

export interface RestoreInput extends Pick<Resumption, 'previousRunId'> {
  /** How many of the window's messages have been given already. */
  from: number;
}

/** The window that an execution ended with. With no store it may come in parts, each of which fits a payload. */
export interface Restored {
  preamble?: Preamble;
  messages: WindowMessage[];
  gauge: Gauge;
  isWhole: boolean;
  /** Whether the executions before this one are now in the store. */
  isArchived: boolean;
}

/** A turn that is resumed keeps its instructions and tools. Its model and limits are settled again. */
export interface ReplanInput extends Pick<RunStart, 'agent' | 'lineage' | 'model' | 'share'> {
  limits: TurnLimits;
}

export type Replanned = Pick<TurnPlan, 'model' | 'limits' | 'hooks' | 'trace'>;

/** An activity that needs the model's window gets the delta, and returns the hash of the window that it gives. */
export interface WindowInput {
  delta: WindowDelta;
}

/** For an activity that asks the agent's model, or the one of its models that the run picked. */
export interface ModelInput extends WindowInput, Pick<RunStart, 'model'> {}

export interface CallModelInput extends ModelInput, Pick<TurnPlan, 'wantsOutput'> {
  run: RunScope;
  /** With the workflow id, this and the step make call ids unique. */
  firstRunId: string;
  step: number;
  /** The latest execution that needs no `swept`. If this runs in another, the run has since been reset. */
  sweptIn?: string;
  toolChoice: 'auto' | 'none';
  stream?: boolean;
}

/** What the heartbeat of a streamed model call holds: the end of the reply so far. */
export interface LiveText {
  attempt: number;
  /** How many characters come before `text`. */
  offset: number;
  text: string;
}

export interface Reply {
  /** The hash of the window that the model was sent: the next step's prefix. */
  hash: string;
  step: number;
  model: string;
  /** Its calls are as the model made them. `toRealCall` gives what each stands for. */
  message: WindowReply;
  /** One for each of the message's calls. */
  plans: CallPlan[];
  stop: StopReason;
  usage: Usage;
  /** The input tokens of the request that was answered, if `usage` also counts attempts that failed. */
  sentTokens?: number;
  streamed?: true;
  /** The calls whose results the provider refused. The window was sent with a notice in their place. */
  withheld?: string[];
  /** In the first reply after a reset: the execution, and the calls that it cut off whose outcome is unknown. */
  swept?: { runId: string; unknown: LooseEnd[] };
  /** If output is wanted and this is an answer, one of these is set. */
  output?: Json;
  outputFault?: string;
}

export interface CallPlan {
  idempotencyKey: string;
  policy: CallPolicy;
  move: Move;
}

export interface CallInput extends Handout, Pick<CallPolicy, 'isBrought' | 'origin'> {
  run: RunScope;
  call: ToolCall;
  idempotencyKey: string;
  /** The tool's state, once a call has changed it. */
  state?: Json;
  /** Whether an earlier call may have had an effect that `state` does not count. */
  isStateShort?: boolean;
  /** Whether an attempt in an earlier activity may have acted. */
  mayHaveRun?: boolean;
}

export interface CheckCallInput extends CallInput, Pick<RunMove, 'approval'> {
  /** Whether `call.input` has been checked before, and so must not be preprocessed. */
  isChecked: boolean;
}

export interface CheckedCall {
  /** Absent if it takes a sign-in to find the tool. */
  policy?: CallPolicy;
  move: PauseMove | RunMove | DoneMove;
}

/** For an activity that may give a call its result. Once a call has been checked, `call.input` is as checked. */
export interface ResultInput extends CallInput, Pick<RunMove, 'approval'> {
  room: { bytes: number; canStore: boolean };
}

export interface LookUpInput extends ResultInput, Pick<LookUpMove, 'isRunning'> {}

export interface RunToolInput extends ResultInput, CheckCallInput, Pick<RunMove, 'retry'> {
  /** Whether the activity was scheduled with one attempt, and a pause if that fails. */
  isAtMostOnce: boolean;
  /** How many attempts earlier activities have made at this call. */
  attemptsBefore?: number;
  /** The execution that this is meant for. A reset hands it out in another. After one, it is absent. */
  runId?: string;
}

/** The type of the failure by which a worker that lacks the agent, model or tool hands an activity back. */
export const WRONG_WORKER = 'WrongWorker';

/** The first release's workers had these types: for a call that never began, and for a tool that they lacked. */
export const NOT_STARTED = 'ToolNotStarted';
export const NOT_HERE = 'ToolNotHere';

/** A signal, which is the `ordinal`th of its name in the execution's history and is read from there. */
export interface SentAnswer {
  signal: AnswerSignal;
  ordinal: number;
  answerId?: string;
  by?: string;
}

export type Answer = SentAnswer | Choice;

export interface CheckAnswerInput extends ResultInput {
  pause: Pick<Pause, 'id' | 'kind'> & Partial<Pick<NamedLink, 'expiresAt' | 'provider' | 'scopes'>>;
  answer: Answer;
  /** In ISO 8601. Absent if a remembered choice may spare the call its pause. */
  pausedAt?: string;
}

/** What it takes to judge the answers to a call's pause. */
export type PausedCall = Omit<CheckAnswerInput, 'pause' | 'answer'>;

export interface CollectInput extends ResultInput {
  /** The sub-agent, and its run. */
  agent?: string;
  workflowId: string;
  /** Absent if Temporal gave none, as for a run that was cancelled, or that a hook keeps open. */
  result?: RunResult;
  startedAtMs: number;
  /** What has been counted of its usage already, if it has been resumed. */
  counted?: Usage;
}

export interface Collected {
  move: DoneMove;
  usage: Usage;
}

export interface CompactInput extends ModelInput, Pick<RunStart, 'agent'> {
  reason: CompactionReason;
  /** The size that would fill the window, as a multiple of its present size. */
  capacity: number;
}

export interface Compacted {
  /** Of the window before the compaction, which the next delta applies. */
  hash: string;
  /** Absent if there was nothing to remove. */
  outcome?: { reason: CompactionReason; model: string; compaction: Compaction; usage: Usage; estimatedTokens: number };
}

export interface ArchiveInput extends WindowInput {
  firstRunId: string;
  segment: number;
  /** What the tools' state and the backlog take of the payload in which the window may have to be carried. */
  stateBytes: number;
}

export type Archived =
  | { kind: 'ready'; window: CarriedWindow }
  /** There is no store, and the window must first be compacted to this `capacity`. */
  | { kind: 'tooLarge'; hash: string; capacity: number };

/** Without its `content`, the window is in the store, and so is the archive of the execution that it came from. */
export interface CarriedWindow {
  hash: string;
  content?: ModelWindow;
}

/** It names the event only. The activity reads the event itself from history. */
export interface Delivery extends Traced {
  hook: HookName;
  pauseId?: string;
  turn?: string;
  /** Whether `prepare` found the agent and this hook. */
  isPrepared: boolean;
  /** Where and when it was sent. A turn that is resumed ends more than once, and this is of the first ending after that. */
  since?: { segment: number; eventId: number; atMs: number };
}

export interface NotifyInput extends Delivery {
  run: RunScope;
}

/** It has no `trace` if the turn ended before it was prepared. */
export interface EndTraceInput extends Traced, Pick<RunStart, 'agent' | 'lineage' | 'turn'> {
  startedAtMs: number;
  endedAtMs: number;
  status: Ending['status'];
  errorCode?: string;
  steps: number;
  usage: Usage;
}
