import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Payload, ProtoFailure } from '@temporalio/common';
import { optionalTsToDate } from '@temporalio/common';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/lib/internal-non-workflow/codec-helpers';
import type { temporal } from '@temporalio/proto';
import { explainNoKeys } from '../core/encryption.js';
import type { KeyedStore } from '../storage/encrypted-values.js';
import { resolvePayload } from '../storage/payloads.js';
import { RunStore } from '../storage/run-store.js';
import { GRPC, grpcCodeOf } from './grpc.js';
import { firstSightings, isWorthRepeating, type PageRequest } from './long-poll.js';

export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

type Page = temporal.api.workflowservice.v1.GetWorkflowExecutionHistoryResponse;

/** Without a run id, the latest execution. */
export interface Execution {
  workflowId: string;
  runId?: string;
}

const PAGE_SIZE = 256;
const FIRST_BACKWARD_PAGE_SIZE = 32;

/** In an outage the SDK spends about 20 seconds on each, so this is five minutes. */
const LONG_POLL_TRIES = 15;

const CLOSE_EVENT_ONLY: temporal.api.enums.v1.HistoryEventFilterType.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT = 2;

/** One execution's history, read from the server alone. Reading adds nothing to it and needs no worker. */
export class HistorySource {
  readonly store: RunStore;
  private readonly client: Client;

  constructor(
    private readonly backend: { client: Client; store?: KeyedStore },
    readonly execution: Execution,
    private readonly signal: AbortSignal,
  ) {
    this.client = backend.client;
    this.store = new RunStore(backend.store, {
      namespace: this.client.options.namespace,
      workflowId: execution.workflowId,
    });
  }

  /** Another execution of the same run. */
  of(runId: string): HistorySource {
    return new HistorySource(this.backend, { workflowId: this.execution.workflowId, runId }, this.signal);
  }

  /** The same, for reads that give up when `signal` aborts and at no other time. */
  until(signal: AbortSignal): HistorySource {
    return new HistorySource(this.backend, this.execution, signal);
  }

  /** What a running activity last sent with its heartbeat. It is not in history. */
  async heartbeatOf<T>(activityId: string): Promise<T | undefined> {
    const { namespace } = this.client.options;
    const { pendingActivities } = await this.abortable(() =>
      this.client.workflowService.describeWorkflowExecution({ namespace, execution: this.execution }),
    );
    return this.decode(pendingActivities.find((each) => each.activityId === activityId)?.heartbeatDetails?.payloads);
  }

  /** The execution's first event, or `undefined` if Temporal has deleted it. */
  async firstEvent(): Promise<HistoryEvent | undefined> {
    try {
      for await (const event of this.pages({ maximumPageSize: 1 })) return event;
    } catch (error) {
      if (grpcCodeOf(error) !== GRPC.notFound) throw error;
    }
    return undefined;
  }

  /** Oldest first. With `follow`, it waits for new events by long poll until the execution closes. */
  forward({ follow }: { follow: boolean }): AsyncGenerator<HistoryEvent> {
    return this.pages({ waitNewEvent: follow });
  }

  /** Waits for the event that closes the execution. */
  async closeEvent(): Promise<HistoryEvent> {
    for await (const event of this.pages({ waitNewEvent: true, historyEventFilterType: CLOSE_EVENT_ONLY }))
      return event;
    throw new Error(`The history of "${this.execution.workflowId}" ended with no closing event.`);
  }

  /** Newest first. Pages start small, as the reader usually wants something recent. */
  async *backward(): AsyncGenerator<HistoryEvent> {
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await this.abortable(() =>
        this.client.workflowService.getWorkflowExecutionHistoryReverse({
          namespace: this.client.options.namespace,
          execution: this.execution,
          maximumPageSize: nextPageToken ? PAGE_SIZE : FIRST_BACKWARD_PAGE_SIZE,
          nextPageToken,
        }),
      );
      yield* page.history?.events ?? [];
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  }

  /** The first value of an event's input or result. The caller knows its type from the protocol. */
  async decode<T>(payloads: Payload[] | null | undefined): Promise<T> {
    const [payload] = payloads ?? [];
    const resolved = payload && [await resolvePayload(this.backend.store, payload)];
    try {
      return await decodeFromPayloadsAtIndex<T>(this.client.options.loadedDataConverter, 0, resolved);
    } catch (error) {
      throw explainNoKeys(error);
    }
  }

  /** The failure with its message, and those of its causes, even if they were encrypted. */
  async readFailure({ encodedAttributes, cause, ...failure }: ProtoFailure): Promise<ProtoFailure> {
    const attributes = encodedAttributes && (await this.decode<{ message?: string } | undefined>([encodedAttributes]));
    const message = attributes?.message ?? failure.message;
    return { ...failure, message, cause: cause && (await this.readFailure(cause)) };
  }

  private async *pages(request: PageRequest): AsyncGenerator<HistoryEvent> {
    const { namespace } = this.client.options;
    const isNew = firstSightings();
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await this.page({
        namespace,
        execution: this.execution,
        maximumPageSize: PAGE_SIZE,
        ...request,
        nextPageToken,
      });
      const events = (page.history?.events ?? []).filter(isNew);
      // The message of a workflow's failure is the error of a run that published none.
      const failed = events.at(-1)?.workflowExecutionFailedEventAttributes;
      if (failed?.failure) failed.failure = await this.readFailure(failed.failure);
      yield* events;
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  }

  /** A wait can last for days, so it rides out a longer outage than the SDK's retries do. */
  private async page(request: PageRequest, tries: number = request.waitNewEvent ? LONG_POLL_TRIES : 1): Promise<Page> {
    try {
      return await this.abortable(() => this.client.workflowService.getWorkflowExecutionHistory(request));
    } catch (error) {
      if (tries === 1 || !isWorthRepeating(request, error)) throw error;
      await sleep(1_000, undefined, { signal: this.signal });
      return this.page(request, tries - 1);
    }
  }

  /**
   * The SDK never removes its listener from a signal, so each request gets a signal of its own. Nor can it abort a
   * request that it is retrying, so this does not wait for it to.
   */
  private abortable<T>(request: () => Promise<T>): Promise<T> {
    const { signal } = this;
    const own = new AbortController();
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = (): void => {
        own.abort();
        reject(signal.reason);
      };
      signal.addEventListener('abort', abort);
      this.client
        .withAbortSignal(own.signal, request)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener('abort', abort));
    });
  }
}

/** In ISO 8601. */
export function timeOf(event: HistoryEvent): string {
  return (optionalTsToDate(event.eventTime) ?? new Date(0)).toISOString();
}
