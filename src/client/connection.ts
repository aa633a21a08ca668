import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { messageOf, PawlError } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/protocol.js';
import type { Settings } from './settings.js';

const CONNECT_TIMEOUT_MS = 4_000;

export const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  notFound: 5,
  permissionDenied: 7,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/** The gRPC status behind an error, however the SDK has wrapped it. */
export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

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

/** Connects, and makes sure that the namespace can be used. */
export async function openClient(settings: Settings): Promise<Client> {
  const { address, namespace, apiKey, tls } = settings;
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({
      address,
      apiKey,
      tls,
      connectTimeout: CONNECT_TIMEOUT_MS,
      interceptors: [retryUntilClosed],
    });
    await connection.ensureConnected();
    const client = new Client({ connection, namespace });
    await client.withDeadline(Date.now() + CONNECT_TIMEOUT_MS, () =>
      client.workflowService.describeNamespace({ namespace }),
    );
    return client;
  } catch (error) {
    await connection?.close();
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
  const { agent, waiting } = SEARCH_ATTRIBUTES;
  try {
    await client.workflow.count(`WorkflowId = "-" AND ${agent.name} = "-" AND ${waiting.name} = true`);
    return true;
  } catch (error) {
    const code = grpcCodeOf(error);
    if (code === GRPC.invalidArgument || code === GRPC.permissionDenied) return false;
    throw error;
  }
}
