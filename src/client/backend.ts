import {
  Client,
  type ClientOptions,
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { messageOf, PawlError } from '../errors/errors.js';
import { GRPC, grpcCodeOf, isOutage, isTooLarge } from '../history/grpc.js';
import { longPolling, SharedPolls } from '../history/long-poll.js';
import type { HistoryBackend } from '../history/source.js';
import { withKeyring } from '../storage/encrypted-values.js';
import type { Keyring } from '../storage/keyring.js';
import { extendConverter, keyringOf } from './converter.js';
import { findDevStore } from './dev-store.js';
import type { Settings } from './settings.js';
import { findFilesFault, findTlsFault } from './tls-fault.js';

const CONNECT_TIMEOUT_MS = 4_000;

const CHANNEL_ARGS = {
  // After a long outage, gRPC would wait up to two minutes before it looked for the server again.
  'grpc.max_reconnect_backoff_ms': 3_000,
  // The server does not bound a page of history by size, and the SDK's own setting of this has no effect.
  'grpc.max_receive_message_length': 128 * 1024 * 1024,
};

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

const RETRIES = defaultGrpcRetryOptions();
const retry = makeGrpcRetryInterceptor(RETRIES);
/** A wait whose long poll is refused turns to plain polls, and the SDK's retries would put that off for 40 seconds. */
const retryUnlessRefused = makeGrpcRetryInterceptor({
  ...RETRIES,
  retryableDecider: (attempt, status) =>
    status.code !== GRPC.resourceExhausted && RETRIES.retryableDecider(attempt, status),
});

/** The SDK retries from a timer. If the connection has been closed by then, that throws where nothing can catch it. */
const retryUntilClosed: Interceptor = (options, nextCall) =>
  (longPolling.getStore() ? retryUnlessRefused : retry)(options, (callOptions) => {
    try {
      return nextCall(callOptions);
    } catch (error) {
      const status = { code: GRPC.cancelled, details: messageOf(error) };
      const start: Call['start'] = (metadata, listener) => listener?.onReceiveStatus?.({ ...status, metadata });
      return { start, sendMessage() {}, sendMessageWithContext() {}, halfClose() {} } as Partial<Call> as Call;
    }
  });

/** A Temporal namespace that has been reached, with the store and keys that go with it. */
export interface Backend extends HistoryBackend {
  /** Unlike the namespace's name, its id tells it apart from those of other servers. */
  namespaceId: string;
  keyring?: Keyring;
  /** Closes the connection, unless it was given. */
  close(): Promise<void>;
}

/** Connects, unless it is given a connection, and makes sure that the namespace can be used. */
export async function openBackend(settings: Settings, given: ClientOptions = {}): Promise<Backend> {
  const { address, namespace, apiKey, tls } = settings;
  let { connection } = given;
  const filesFault = !connection && typeof tls === 'object' && findFilesFault(tls);
  if (filesFault) throw new PawlError('invalid_argument', filesFault);
  const close = async (): Promise<void> => (given.connection ? undefined : connection?.close());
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
    const dataConverter = extendConverter(given.dataConverter ?? {}, { ...settings, store });
    const client = new Client({ ...given, connection, namespace, dataConverter });
    const keyring = keyringOf(dataConverter);
    return {
      client,
      namespaceId: namespaceInfo?.id ?? '',
      store: withKeyring(store || undefined, keyring),
      keyring,
      polls: new SharedPolls(),
      close,
    };
  } catch (error) {
    await close();
    if (error instanceof PawlError) throw error;
    const isAnswered = grpcCodeOf(error) !== undefined && !isOutage(error);
    const tlsFault = given.connection || isAnswered ? undefined : await findTlsFault(settings);
    if (tlsFault) throw new PawlError('temporal_unreachable', `Temporal at ${address} ${tlsFault}`, { cause: error });
    throw connectionFault(settings, error);
  }
}

export function connectionFault({ address, namespace }: Settings, cause: unknown): PawlError {
  const fault = (message: string): PawlError => new PawlError('temporal_unreachable', message, { cause });
  switch (grpcCodeOf(cause)) {
    case GRPC.notFound:
      return fault(`Temporal at ${address} has no namespace "${namespace}". Create it, or correct TEMPORAL_NAMESPACE.`);
    case GRPC.resourceExhausted:
      return exhaustionFault(namespace, cause);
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

function exhaustionFault(namespace: string, cause: unknown): PawlError {
  let inner = cause;
  while (inner instanceof Error && inner.cause instanceof Error) inner = inner.cause;
  if (isTooLarge(cause)) {
    const message =
      `A message to or from Temporal was too large (${messageOf(inner)}). If the client is your own, raise ` +
      '"grpc.max_receive_message_length" in its connection’s "channelArgs". A store keeps large payloads out of messages.';
    return new PawlError('invalid_definition', message, { cause });
  }
  const message =
    `Temporal is too busy to take a request for the namespace "${namespace}" (${messageOf(inner)}). Runs go on. ` +
    'Try again later; if it keeps happening, send fewer requests or raise the namespace’s limits.';
  return new PawlError('temporal_busy', message, { cause });
}
