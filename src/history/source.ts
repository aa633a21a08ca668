import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/internal/internal-non-workflow';
import { optionalTsToDate } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';

export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

/** Without a run id, the latest execution. */
export interface Execution {
  workflowId: string;
  runId?: string;
}

/** A page must fit a gRPC message, and one event can hold 2 MiB. The server also bounds pages by size. */
const PAGE_SIZE = 256;
const FIRST_BACKWARD_PAGE_SIZE = 32;

const CLOSE_EVENT_ONLY: temporal.api.enums.v1.HistoryEventFilterType.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT = 2;

/** One execution's history, read from the server alone. Reading adds nothing to it and needs no worker. */
export class HistorySource {
  constructor(
    private readonly client: Client,
    readonly execution: Execution,
    private readonly signal: AbortSignal,
  ) {}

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
  decode<T>(payloads: Payload[] | null | undefined): Promise<T> {
    return decodeFromPayloadsAtIndex<T>(this.client.options.loadedDataConverter, 0, payloads);
  }

  private async *pages(
    request: temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryRequest,
  ): AsyncGenerator<HistoryEvent> {
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await this.abortable(() =>
        this.client.workflowService.getWorkflowExecutionHistory({
          ...request,
          namespace: this.client.options.namespace,
          execution: this.execution,
          maximumPageSize: PAGE_SIZE,
          nextPageToken,
        }),
      );
      yield* page.history?.events ?? [];
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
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
