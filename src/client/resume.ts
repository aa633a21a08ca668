import { createHash } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError, type WorkflowExecutionDescription } from '@temporalio/client';
import { InternalWorkflowStartOptionsSymbol } from '@temporalio/client/internal';
import type { EventOf } from '../core/events.js';
import { idOf, tenantOf } from '../core/ids.js';
import { isResumable } from '../core/result.js';
import { findResumeFault, type ResumeOptions } from '../core/start.js';
import { isRefusal } from '../core/window.js';
import { PawlError } from '../errors/errors.js';
import { attributesOf } from '../history/attributes.js';
import { closeFinished, latestExecution } from '../history/executions.js';
import { earlierSegments } from '../history/segments.js';
import type { HistorySource } from '../history/source.js';
import { type RecordedState, stateAt } from '../history/state.js';
import { WORKFLOW_TYPE } from '../protocol/activities.js';
import { memoAfter, type Reopening } from '../protocol/carried.js';
import type { RunAddress } from './address.js';
import { deliver } from './deliver.js';
import type { SharedConnection } from './shared-connection.js';

/** A resume starts over if the run changed while it was being read, but only this often. */
const MAX_TRIES = 5;

/** Has a run go on from where it stopped. A conversation that is still open is signalled; any other is started again. */
export async function resume(connection: SharedConnection, address: RunAddress, options: ResumeOptions): Promise<void> {
  const fault = findResumeFault(options);
  if (fault !== undefined) throw new PawlError('invalid_argument', `Cannot resume the run: ${fault}.`);
  for (let tries = 0; tries < MAX_TRIES; tries++) if (await tryToResume(connection, address, options)) return;
  throw refusal(address, 'it kept changing while it was read. Try again');
}

async function tryToResume(
  connection: SharedConnection,
  address: RunAddress,
  options: ResumeOptions,
): Promise<boolean> {
  const run = await connection.describe(address.workflowId);
  const history = connection.history(run.workflowId).of(run.runId);
  const state = await stateAt(history);
  const { progress, backlog } = state.carried;
  const { lineage } = progress.scope;
  if (lineage) throw refusal(address, `it is a sub-agent’s. Resume its root, "${idOf(lineage.rootId)}"`);
  if (state.status === 'rolledOver' || (state.status === 'open' && run.closeTime)) return false;
  const isConversation = backlog.latest !== undefined;
  // The turns that were waiting behind it ended with the workflow, and never began.
  const turn = state.status === 'closed' ? (progress.begun ?? backlog.latest) : backlog.latest;
  if (address.turn !== undefined && address.turn !== turn)
    throw refusal(address, 'only a conversation’s latest turn can be. Send its message again');

  const ending = await findEnding(history, state, turn);
  if (state.status === 'open' && (!ending || backlog.letters.some((message) => message.kind === 'turn'))) {
    // Another caller has just resumed it.
    if (state.resumedWith && isCoveredBy(options, state.resumedWith)) return true;
    throw refusal(address, 'it has not stopped. Wait for its result, or cancel it first');
  }
  const hasTurn = ending !== undefined && isResumable(ending.result.status) && hasBegun(state, ending);
  const isCutOff = isConversation && state.status === 'closed' && !backlog.isClosed;
  if (!hasTurn && !isCutOff) {
    const isDone = ending && !isResumable(ending.result.status);
    const why = isDone
      ? `it ended as "${ending.result.status}", and has nothing left to do`
      : 'its latest turn never began. Send that message again';
    throw refusal(address, why);
  }
  if (isConversation && state.status === 'open' && !backlog.isClosed && ending)
    return signal(connection, run, { id: ending.cursor, turn: turn ?? '', ...options });
  const carried = {
    ...state.carried,
    progress: { ...progress, turn: hasTurn ? turn : undefined },
    backlog: { ...backlog, latest: turn },
  };
  return restart(connection, run, { carried, resumption: { previousRunId: run.runId, ...options } });
}

function isCoveredBy({ model, limits = {} }: ResumeOptions, earlier: ResumeOptions): boolean {
  const isSame = (asked: unknown, given: unknown): boolean => asked === undefined || asked === given;
  const given: Record<string, unknown> = { ...earlier.limits };
  return isSame(model, earlier.model) && Object.entries(limits).every(([name, limit]) => isSame(limit, given[name]));
}

/** How the turn last ended, unless it is under way. A conversation may have rolled over since. */
async function findEnding(
  history: HistorySource,
  { carried, events, timeline }: RecordedState,
  turn: string | undefined,
): Promise<EventOf<'finished'> | undefined> {
  if (turn !== undefined && carried.progress.turn === turn) return undefined;
  let last = events.findLast((event) => event.turn === turn);
  if (!last && turn !== undefined) {
    for await (const earlier of earlierSegments(history, timeline, timeline.backlog.segmentOf(turn) ?? 0))
      last = earlier.events.findLast((event) => event.turn === turn) ?? last;
  }
  return last?.type === 'finished' ? last : undefined;
}

/** A turn can end while it waits behind another. What the first release carried does not say which had begun. */
function hasBegun({ carried }: RecordedState, { turn, result }: EventOf<'finished'>): boolean {
  const hadModel = result.error?.code.startsWith('model_') && !isRefusal(result);
  return carried.progress.begun === turn || result.summary.steps > 0 || hadModel === true;
}

/** Gives false if the conversation has moved on meanwhile. Of two signals with one id, it takes the first. */
async function signal(
  connection: SharedConnection,
  run: WorkflowExecutionDescription,
  payload: { id: string; turn: string },
): Promise<boolean> {
  let hasMovedOn = false;
  await deliver(connection, run, 'resume', ({ backlog, isOver }) => {
    if (backlog.hasHad('resume', payload.id)) return undefined;
    hasMovedOn = isOver || backlog.latest !== payload.turn || backlog.turns.length > 0;
    return hasMovedOn ? undefined : payload;
  });
  return !hasMovedOn;
}

/** Gives false if the execution that was read is not the run's last word after all. */
async function restart(
  connection: SharedConnection,
  run: WorkflowExecutionDescription,
  reopening: Reopening,
): Promise<boolean> {
  const { client } = connection;
  const { workflowId, runId, taskQueue } = run;
  const { carried } = reopening;
  if (!run.closeTime) {
    await closeFinished(client, workflowId, runId);
    // The run has to be read again, for the hooks that it still owes.
    return false;
  }
  const owner = { ...carried.progress.scope, tenant: tenantOf(workflowId) };
  const typedSearchAttributes = (await connection.isSearchable()) ? attributesOf(owner) : undefined;
  // Reading can take long enough for another caller's resume to have run its course.
  if ((await latestExecution(client, workflowId)).runId !== runId) return true;
  const options = {
    workflowId,
    taskQueue,
    args: [reopening] as [Reopening],
    workflowIdReusePolicy: 'ALLOW_DUPLICATE',
    memo: memoAfter(carried),
    typedSearchAttributes,
    staticSummary: carried.progress.title,
    // Temporal takes two starts with one request id for one.
    [InternalWorkflowStartOptionsSymbol]: { requestId: toRequestId(runId) },
  } as const;
  await client.workflow.start(WORKFLOW_TYPE, options).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
  return true;
}

/** Temporal's SQL databases want a UUID. */
function toRequestId(runId: string): string {
  const hex = createHash('sha256').update(`resume ${runId}`).digest('hex');
  return hex.slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function refusal({ id }: RunAddress, why: string): PawlError {
  return new PawlError('not_resumable', `Run "${id}" cannot be resumed, because ${why}.`);
}
