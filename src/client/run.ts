import { type AgentRef, type OutputOf, parseOutput } from '../core/agent-ref.js';
import { aMessageId, aSteering } from '../core/backlog.js';
import type { RunEvent } from '../core/events.js';
import type { Message } from '../core/messages.js';
import type { Pause } from '../core/pause.js';
import type { RunResult } from '../core/result.js';
import type { ResumeOptions } from '../core/start.js';
import { PawlError } from '../errors/errors.js';
import { unlessEnded } from '../history/executions.js';
import { readTranscript } from '../history/segments.js';
import { Timeline } from '../history/timeline.js';
import type { JsonObject } from '../json/values.js';
import { checkOptions, required } from '../options/rules.js';
import { MEMO } from '../protocol/memo.js';
import type { Address } from './address.js';
import { type AnswerOutcome, sendAnswer } from './answer.js';
import { deliver, signalIfOpen } from './deliver.js';
import { awaitClose, awaitTurn, type EventOptions, followEvents } from './follow.js';
import type { Link } from './link.js';
import { type RunInfo, toRunInfo } from './list.js';
import { type HasReach, REACH, reachReader } from './reach.js';
import { resume } from './resume.js';

/**
 * A handle on a run, on one turn of a conversation, or on a whole conversation. It holds no state: all that it
 * reports is read from Temporal, with no worker.
 */
export interface Run<Output = unknown> {
  /** What `get` takes. For a plain run outside any tenant, it is the workflow id. */
  readonly id: string;
  /** Whether the call that gave this handle made the run. */
  readonly created: boolean;
  /**
   * Waits for the run to end, or for a conversation's newest turn, and resolves however it does. It warns on standard
   * error if the run is stuck.
   */
  result(): Promise<RunResult<Output>>;
  /** Everything that has happened, and then what happens next, up to the end. Leaving early does not cancel. */
  events(options?: EventOptions): AsyncIterable<RunEvent>;
  /** The conversation so far, with all its turns. Once a turn has ended, every call in it has its result. */
  transcript(): Promise<Message[]>;
  /** What `list` would say of it now. For a turn, that is of its conversation. */
  info(): Promise<RunInfo>;
  /** The pauses that are waiting for an answer. */
  pending(): Promise<Pause[]>;
  /** Lets a call run, with `input` in place of its arguments if that is given. An unknown id throws. */
  approve(id: string, options?: { input?: JsonObject; remember?: boolean; by?: string }): Promise<AnswerOutcome>;
  /** Refuses a call. The model is told the reason. An unknown id throws. */
  deny(id: string, options?: { reason?: string; remember?: boolean; by?: string }): Promise<AnswerOutcome>;
  /** Gives a paused call its result or its error, or runs one whose outcome is unknown again. An unknown id throws. */
  submit(
    id: string,
    outcome: ({ result: unknown } | { error: string } | { retry: true }) & { by?: string },
  ): Promise<AnswerOutcome>;
  /** Steers the run: the model sees the text at its next step. It throws if the run has ended. Two with one `id` count once. */
  send(text: string, options?: { id?: string }): Promise<void>;
  /** Asks the run or turn to stop; `result()` tells when it has. It does nothing to one that has ended. */
  cancel(): Promise<void>;
  /**
   * Goes on with a run, or a conversation's latest turn, that ended in any way but `completed` or `refused`. Nothing that
   * had finished runs again. It needs no worker, and two calls at once make one resume.
   */
  resume(options?: ResumeOptions): Promise<void>;
}

/** `exists` says that the caller has just seen the run, so that nothing need look for it again. */
export function runHandle(
  link: Link,
  address: Address,
  { created, exists }: { created: boolean; exists: boolean },
): Run & HasReach {
  const { id, workflowId, turn } = address;
  let isTurnKnown = exists || turn === undefined;
  async function requireTurn(): Promise<void> {
    if (!isTurnKnown) await readTimeline(link, address);
    isTurnKnown = true;
  }
  const explaining = <T>(operation: () => Promise<T>): Promise<T> =>
    link.explaining(workflowId, () => requireTurn().then(operation));
  return {
    id,
    created,
    result: () =>
      explaining(async () => {
        const wanted = turn ?? (exists ? undefined : await findNewestTurn(link, workflowId));
        return wanted === undefined ? awaitClose(link, workflowId) : awaitTurn(link, { ...address, turn: wanted });
      }),
    async *events(options = {}) {
      await link.explaining(workflowId, requireTurn);
      yield* followEvents(link, address, options);
    },
    transcript: () => explaining(() => readTranscript(link.history(workflowId))),
    info: () =>
      explaining(async () =>
        toRunInfo(link, address.tenant, (await link.describe(workflowId)).raw.workflowExecutionInfo ?? {}),
      ),
    pending: () =>
      link.explaining(workflowId, async () => {
        const timeline = await readTimeline(link, address);
        return turn === undefined || turn === timeline.turn ? timeline.pending : [];
      }),
    approve: (pauseId, options) =>
      explaining(() => sendAnswer(link, workflowId, 'approval', { ...options, id: pauseId, approved: true })),
    deny: (pauseId, options) =>
      explaining(() => sendAnswer(link, workflowId, 'approval', { ...options, id: pauseId, approved: false })),
    submit: (pauseId, outcome) =>
      explaining(() => sendAnswer(link, workflowId, 'submit', { ...withResult(outcome), id: pauseId })),
    send: (text, options = {}) => link.inOrder(workflowId, () => explaining(() => steer(link, address, text, options))),
    cancel: () => explaining(() => cancel(link, address)),
    resume: (options = {}) => explaining(() => resume(link, address, options)),
    [REACH]: reachReader(link, address),
  };
}

/** Types a handle by what its caller knows of the agent. */
export function typedBy<A extends string | AgentRef>(agent: A, run: Run): Run<OutputOf<A>> {
  return { ...run, result: async () => parseOutput(agent, await run.result()) };
}

/** A function that returns nothing has still given its result. */
function withResult(outcome: object): object {
  const { result, error, retry } = { result: null, error: undefined, retry: undefined, ...outcome };
  return result === undefined && error === undefined && retry === undefined ? { ...outcome, result: null } : outcome;
}

/** Throws if the address names a turn that the conversation has not had. */
async function readTimeline(link: Link, { id, workflowId, turn }: Address): Promise<Timeline> {
  const timeline = await Timeline.read(link.history(workflowId));
  if (turn === undefined || timeline.backlog.segmentOf(turn) !== undefined) return timeline;
  throw new PawlError('unknown_run', `There is no run "${id}": the conversation has had no message "${turn}".`);
}

async function findNewestTurn(link: Link, workflowId: string): Promise<string | undefined> {
  const { memo = {} } = await link.describe(workflowId);
  return MEMO.turn in memo ? (await Timeline.read(link.history(workflowId))).backlog.latest : undefined;
}

async function steer(
  link: Link,
  { id, workflowId, turn: named }: Address,
  text: string,
  options: { id?: string },
): Promise<void> {
  checkOptions('send', options, { id: aMessageId });
  checkOptions('send', { text }, { text: required(aSteering) });
  let turn = named;
  await deliver(link, await link.describe(workflowId), 'steer', (timeline) => {
    if (options.id !== undefined && timeline.backlog.hasHad('steer', options.id)) return undefined;
    turn ??= timeline.turn ?? timeline.backlog.turns[0]?.turn;
    const isOpen = turn === undefined ? !timeline.backlog.isConversation : timeline.isUnfinished(turn);
    if (isOpen && !timeline.isOver) return { text, turn, id: options.id };
    throw new PawlError(
      'run_ended',
      `Run "${id}" is not under way, so it cannot be steered. Start another run or turn.`,
    );
  });
}

async function cancel(link: Link, { workflowId, turn }: Address): Promise<void> {
  const run = await link.describe(workflowId);
  if (MEMO.turn in (run.memo ?? {})) await signalIfOpen(link, run, 'cancelTurn', { turn });
  else await link.client.workflow.getHandle(workflowId).cancel().catch(unlessEnded);
}
