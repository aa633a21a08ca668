import { randomUUID } from 'node:crypto';
import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { AgentRef, ContextOf, OutputOf } from '../core/agent-ref.js';
import { aMessageId } from '../core/backlog.js';
import { aRunId, toTurnId } from '../core/ids.js';
import type { Message } from '../core/messages.js';
import { type RunStart, type StartOptions, toStart } from '../core/start.js';
import { PawlError } from '../errors/errors.js';
import { readTranscript } from '../history/segments.js';
import { aName, anObject, checkOptions, required } from '../options/rules.js';
import { addressOf, type RunAddress } from './address.js';
import { deliver, signalIfOpen } from './deliver.js';
import { type Run, runHandle, typedBy } from './run.js';
import type { SharedConnection } from './shared-connection.js';
import { type Caller, launch, requireJoinable, requireSame } from './start.js';

/** The options of one turn. Only `user` and `context` carry on to later turns that leave them out. */
export interface SendOptions<Context = unknown> extends Omit<StartOptions<Context>, 'input' | 'id'> {
  /** Names the message, so that sending it again gives the same turn, with `created` false. */
  id?: string;
}

/** A handle on a conversation. Like a run's, it holds no state and needs no worker. */
export interface Session<Context = unknown, Output = unknown> {
  readonly id: string;
  /** Adds a turn, which begins when those before it have ended. The first message fixes the conversation's user. */
  send(input: StartOptions['input'], options?: SendOptions<Context>): Promise<Run<Output>>;
  /** The messages of every turn that has begun. It is empty until the first is sent. */
  transcript(): Promise<Message[]>;
  /** Refuses further messages. Turns that have been sent still run. The id cannot be used again. */
  close(): Promise<void>;
}

export function sessionHandle<A extends string | AgentRef>(
  connection: SharedConnection,
  { tenant, confinement }: Caller,
  agent: A,
  id: string,
): Session<ContextOf<A>, OutputOf<A>> {
  const name = typeof agent === 'string' ? agent : agent?.name;
  checkOptions('session', { agent: name, id }, { agent: required(aName), id: required(aRunId) });
  const address = addressOf(tenant, id);
  const { workflowId } = address;

  async function find(): Promise<WorkflowExecutionDescription | undefined> {
    const found = await connection.describe(workflowId).catch(ifUnknown);
    if (found) requireSame(found, address, { agent: name, turn: '' });
    return found;
  }

  return {
    id,
    async send(input, options = {}) {
      checkOptions('send', { options }, { options: anObject });
      const start = toStart(
        name,
        { ...options, input },
        { subject: 'Cannot send the message', id: aMessageId, confinement, ...connection.inputBound },
      );
      const turn = options.id ?? randomUUID();
      const created = await connection.inOrder(workflowId, () => post(connection, address, { ...start, turn }));
      return typedBy(
        agent,
        runHandle(connection, { ...address, id: toTurnId(id, turn), turn }, { created, exists: true }),
      );
    },
    transcript: () =>
      connection.explaining(workflowId, async () =>
        (await find()) ? readTranscript(connection.history(workflowId)) : [],
      ),
    close: () =>
      connection.inOrder(workflowId, async () => {
        const found = await find();
        if (found) await signalIfOpen(connection, found, 'close', {});
      }),
  };
}

/** Sends a message, and gives whether it is new. Another user's is refused before it is sent, so it never enters history. */
async function post(
  connection: SharedConnection,
  address: RunAddress,
  start: RunStart & { turn: string },
): Promise<boolean> {
  const known = await connection.describe(address.workflowId).catch(ifUnknown);
  if (!known && (await launch(connection, address, start))) return true;
  const found = known ?? (await connection.describe(address.workflowId));
  const { agent: _, isByEndUser: __, turn, ...request } = start;
  requireJoinable(found, address, start);
  return deliver(connection, found, 'message', ({ backlog, isOver }) => {
    if (backlog.segmentOf(turn) !== undefined) return undefined;
    if (!isOver && !backlog.isClosed) return { id: turn, ...request };
    const why = backlog.isClosed
      ? 'is closed. Open one with another id'
      : 'has stopped. Call resume() on its run first';
    throw new PawlError('run_ended', `The conversation "${address.id}" ${why}.`);
  });
}

function ifUnknown(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}
