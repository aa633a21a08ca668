import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { MAX_INPUT_BYTES, MAX_STORED_INPUT_BYTES } from '../core/bounds.js';
import type { InputBound } from '../core/start.js';
import { PawlError } from '../errors/errors.js';
import { explainNoKeys } from '../errors/temporal.js';
import { hasSearchAttributes } from '../history/attributes.js';
import { requirePawlRun } from '../history/facts.js';
import { GRPC, grpcCodeOf, isOutage } from '../history/grpc.js';
import { HistorySource } from '../history/source.js';
import { type Backend, connectionFault } from './backend.js';
import type { Settings } from './settings.js';
import { SharedWaits } from './shared-waits.js';
import { Watchdog } from './watchdog.js';

/** The connection that a client shares with its tenants, and with its handles on runs and conversations. */
export class SharedConnection {
  private readonly closing = new AbortController();
  private readonly sending = new Map<string, Promise<unknown>>();
  private searchable?: Promise<boolean>;

  readonly client: Client;
  readonly waits: SharedWaits = new SharedWaits();
  readonly watchdog: Watchdog;

  constructor(
    readonly backend: Backend,
    readonly settings: Settings,
    /** The Temporal client that was given to `connect`, if one was. */
    readonly usersClient?: Client,
  ) {
    this.client = backend.client;
    this.watchdog = new Watchdog(backend, this.closing.signal);
  }

  get inputBound(): InputBound {
    if (this.backend.store) return { maxBytes: MAX_STORED_INPUT_BYTES };
    return { maxBytes: MAX_INPUT_BYTES, wayOut: `connect with a store for up to ${MAX_STORED_INPUT_BYTES}` };
  }

  /** Whether the namespace has Pawl's search attributes. It is asked once. */
  isSearchable(): Promise<boolean> {
    this.searchable ??= hasSearchAttributes(this.client).catch((error: unknown) => {
      this.searchable = undefined;
      throw error;
    });
    return this.searchable;
  }

  /** Aborts with the given signals, and when the client is closed. */
  signal(...others: AbortSignal[]): AbortSignal {
    return AbortSignal.any([this.closing.signal, ...others]);
  }

  history(workflowId: string, ...signals: AbortSignal[]): HistorySource {
    return new HistorySource(this.backend, { workflowId }, this.signal(...signals));
  }

  /** Throws unless the id names a Pawl run. */
  async describe(workflowId: string): Promise<WorkflowExecutionDescription> {
    const description = await this.client.workflow.getHandle(workflowId).describe();
    requirePawlRun(workflowId, description.type);
    return description;
  }

  /** Runs one run's operations one after another, so that messages arrive in the order of the calls that sent them. */
  inOrder<T>(workflowId: string, operation: () => Promise<T>): Promise<T> {
    const sent = Promise.resolve(this.sending.get(workflowId)).then(() => this.explaining(workflowId, operation));
    const settled: Promise<unknown> = Promise.allSettled([sent]).then(
      () => this.sending.get(workflowId) === settled && this.sending.delete(workflowId),
    );
    this.sending.set(workflowId, settled);
    return sent;
  }

  /** Runs an operation, and puts its failure in words that say what to do. */
  async explaining<T>(workflowId: string | undefined, operation: () => Promise<T>): Promise<T> {
    try {
      this.closing.signal.throwIfAborted();
      return await operation();
    } catch (error) {
      throw this.explain(workflowId, error);
    }
  }

  explain(workflowId: string | undefined, cause: unknown): unknown {
    // The SDK wraps a store's failure twice.
    for (let inner = cause; inner instanceof Error; inner = inner.cause) if (inner instanceof PawlError) return inner;
    if (this.closing.signal.aborted)
      return new PawlError('client_closed', 'The client was closed. Connect again.', { cause });
    const code = grpcCodeOf(cause);
    if ((code === GRPC.notFound || cause instanceof WorkflowNotFoundError) && workflowId !== undefined) {
      const message =
        `There is no run "${workflowId}" in the namespace "${this.settings.namespace}". ` +
        'Check the id; a finished run is also deleted once the namespace’s retention period is over.';
      return new PawlError('unknown_run', message, { cause });
    }
    const isRefused =
      code === GRPC.unauthenticated || code === GRPC.permissionDenied || code === GRPC.resourceExhausted;
    return isRefused || isOutage(cause) ? connectionFault(this.settings, cause) : explainNoKeys(cause);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.backend.close();
  }
}
