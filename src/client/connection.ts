import {
  Client,
  Connection,
  type ConnectionLike,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { messageOf, PawlError } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/protocol.js';
import { GRPC, grpcCodeOf } from '../history/grpc.js';
import { externalStorage } from '../storage/payloads.js';
import type { Store } from '../storage/store.js';
import { findDevStore } from './dev-store.js';
import type { Settings } from './settings.js';

const CONNECT_TIMEOUT_MS = 4_000;

const CHANNEL_ARGS = {
  // After a long outage, gRPC would wait up to two minutes before it looked for the server again.
  'grpc.max_reconnect_backoff_ms': 3_000,
  // The server does not bound a page of history by size, and the SDK's own setting of this has no effect.
  'grpc.max_receive_message_length': 128 * 1024 * 1024,
};

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

const retry = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());

/** The SDK retries from a timer. If the connection has been closed by then, that throws where nothing can catch it. */
const retryUntilClosed: Interceptor = (options, nextCall) =>
  retry(options, (callOptions) => {
    try {
      return nextCall(callOptions);
    } catch (error) {
      const status = { code: GRPC.cancelled, details: messageOf(error) };
      const start: Call['start'] = (metadata, listener) => listener?.onReceiveStatus?.({ ...status, metadata });
      return { start, sendMessage() {}, sendMessageWithContext() {}, halfClose() {} } as Partial<Call> as Call;
    }
  });

/** A namespace that has been reached. */
export interface Backend {
  client: Client;
  /** Unlike its name, this tells the namespace apart from those of other servers. */
  namespaceId: string;
  store?: Store;
}

/** Connects, unless it is given a connection, and makes sure that the namespace can be used. */
export async function openBackend(settings: Settings, given?: ConnectionLike): Promise<Backend> {
  const { address, namespace, apiKey, tls } = settings;
  let connection = given;
  try {
    connection ??= Connection.lazy({
      address,
      apiKey,
      tls,
      connectTimeout: CONNECT_TIMEOUT_MS,
      interceptors: [retryUntilClosed],
      channelArgs: CHANNEL_ARGS,
    });
    await connection.ensureConnected();
    const { workflowService } = connection;
    const { namespaceInfo } = await connection.withDeadline(Date.now() + CONNECT_TIMEOUT_MS, () =>
      workflowService.describeNamespace({ namespace }),
    );
    const store = settings.store ?? findDevStore(address, namespaceInfo?.data);
    const client = new Client({ connection, namespace, dataConverter: { externalStorage: externalStorage(store) } });
    return { client, namespaceId: namespaceInfo?.id ?? '', store };
  } catch (error) {
    if (!given) await connection?.close();
    throw connectionFault(settings, error);
  }
}

export function connectionFault({ address, namespace }: Settings, cause: unknown): PawlError {
  const fault = (message: string): PawlError => new PawlError('temporal_unreachable', message, { cause });
  switch (grpcCodeOf(cause)) {
    case GRPC.notFound:
      return fault(`Temporal at ${address} has no namespace "${namespace}". Create it, or correct TEMPORAL_NAMESPACE.`);
    case GRPC.permissionDenied:
    case GRPC.unauthenticated:
      return fault(
        `Temporal at ${address} refused access to "${namespace}". Check TEMPORAL_API_KEY or the TLS certificate.`,
      );
    default:
      return fault(
        `No Temporal server answers at ${address} (${messageOf(cause)}). Start one with "pawl dev" or ` +
          '"temporal server start-dev", or set TEMPORAL_ADDRESS to the host:port of yours.',
      );
  }
}

/** Asks by using them in a query, since listing a namespace's attributes takes an operator's rights. */
export async function hasSearchAttributes(client: Client): Promise<boolean> {
  const terms = Object.values(SEARCH_ATTRIBUTES).map(({ name, type }) => `${name} = ${type === 'BOOL' ? true : '"-"'}`);
  try {
    await client.workflow.count(['WorkflowId = "-"', ...terms].join(' AND '));
    return true;
  } catch (error) {
    const code = grpcCodeOf(error);
    if (code === GRPC.invalidArgument || code === GRPC.permissionDenied) return false;
    throw error;
  }
}
