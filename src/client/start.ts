import { randomUUID } from 'node:crypto';
import {
  type ScheduleOptionsStartWorkflowAction,
  type Workflow,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import type { AgentRef, OutputOf } from '../core/agent-ref.js';
import { MAX_SCHEDULED_INPUT_BYTES } from '../core/bounds.js';
import type { Confinement } from '../core/confinement.js';
import { aRunId, fitWorkflowId } from '../core/ids.js';
import { type RunStart, requestOf, type StartOptions, titleOf, toStart } from '../core/start.js';
import { PawlError } from '../errors/errors.js';
import { attributesOf } from '../history/attributes.js';
import { WORKFLOW_TYPE } from '../protocol/activities.js';
import { toArguments } from '../protocol/carried.js';
import { MEMO, memoOf } from '../protocol/memo.js';
import { addressOf, type RunAddress } from './address.js';
import { keyringOf } from './converter.js';
import { type Run, runHandle, typedBy } from './run.js';
import type { SharedConnection } from './shared-connection.js';

/** What a client adds to every run and turn that it starts. */
export interface Caller {
  tenant?: string;
  confinement?: Confinement;
}

export async function startRun<A extends string | AgentRef>(
  connection: SharedConnection,
  { tenant, confinement }: Caller,
  agent: A,
  options: StartOptions,
): Promise<Run<OutputOf<A>>> {
  const start = toStart(agent, options, {
    subject: 'Cannot start the run',
    id: aRunId,
    confinement,
    ...connection.inputBound,
  });
  const address = addressOf(tenant, options.id ?? `${start.agent}-${randomUUID()}`);
  const created = await launch(connection, address, start);
  if (!created) requireJoinable(await connection.describe(address.workflowId), address, start);
  return typedBy(agent, runHandle(connection, address, { created, exists: true }));
}

/** What a Temporal Schedule takes as its `action`. */
export type ScheduleAction = ScheduleOptionsStartWorkflowAction<Workflow>;

/** The server adds this many characters to a Schedule's workflow id, for the time of each run. */
const TIME_SUFFIX_LENGTH = 21;

export function toScheduleAction(
  connection: SharedConnection,
  { tenant, confinement }: Caller,
  agent: string | AgentRef,
  options: StartOptions,
): ScheduleAction {
  if (
    connection.backend.keyring &&
    connection.usersClient &&
    !keyringOf(connection.usersClient.options.loadedDataConverter)
  ) {
    throw new PawlError(
      'invalid_argument',
      'Cannot schedule the run: your Temporal client has no keys, so it would send the input unencrypted. ' +
        'Give it dataConverter({ encryptionKeys }) from "pawl/client".',
    );
  }
  // A Schedule outlives any run, so its input must not go to a store, which keeps only what runs refer to.
  const start = toStart(agent, options, {
    subject: 'Cannot schedule the run',
    id: aRunId,
    maxBytes: MAX_SCHEDULED_INPUT_BYTES,
    confinement,
  });
  return {
    type: 'startWorkflow',
    workflowType: WORKFLOW_TYPE,
    workflowId: fitWorkflowId(tenant, options.id ?? start.agent, TIME_SUFFIX_LENGTH),
    taskQueue: connection.settings.taskQueue,
    args: [start],
    staticSummary: titleOf(start),
  };
}

/** Starts the workflow unless its id has been used, and gives whether it started one. */
export async function launch(
  connection: SharedConnection,
  { workflowId, tenant }: RunAddress,
  start: RunStart,
): Promise<boolean> {
  try {
    await connection.client.workflow.start(WORKFLOW_TYPE, {
      workflowId,
      taskQueue: connection.settings.taskQueue,
      args: toArguments(start),
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      memo: memoOf({ ...start, request: requestOf(start) }),
      typedSearchAttributes: (await connection.isSearchable()) ? attributesOf({ ...start, tenant }) : undefined,
      staticSummary: titleOf(start),
      staticDetails: 'The timeline has an activity for each model call and tool call, and a timer for each wait.',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** A request with no user must not hand its message, or its trust, to an end user who has taken the id first. */
export function requireJoinable(found: WorkflowExecutionDescription, address: RunAddress, start: RunStart): void {
  if (start.user === undefined && found.memo?.[MEMO.byEndUser]) {
    const advice = 'Give that user as "user" if you mean theirs, or use another id';
    throw new PawlError('wrong_user', `The id "${address.id}" was taken with an end user's key. ${advice}.`);
  }
  requireSame(found, address, start);
}

/** Throws if the id is taken by something else than the caller means. Another user learns no more than that. */
export function requireSame(
  { memo = {} }: WorkflowExecutionDescription,
  { id }: RunAddress,
  { agent, turn, user }: Pick<RunStart, 'agent' | 'turn' | 'user'>,
): void {
  if (user !== undefined && user !== memo[MEMO.user]) {
    throw new PawlError('wrong_user', `The id "${id}" is taken, and not by this user. Use another id.`);
  }
  const owner = memo[MEMO.agent] ?? agent;
  const isConversation = MEMO.turn in memo;
  if (owner === agent && isConversation === (turn !== undefined)) return;
  const kind = isConversation ? 'conversation' : 'run';
  throw new PawlError('invalid_argument', `The id "${id}" names a ${kind} of agent "${owner}". Use another id.`);
}
