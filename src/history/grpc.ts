import { isGrpcServiceError } from '@temporalio/client';
import { isTooLargeComplaint } from '../errors/temporal.js';

export const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  resourceExhausted: 8,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/** The gRPC status behind an error, however the SDK has wrapped it. */
export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

/** A server that is shutting down can also cancel the requests that it holds, or let them time out. */
export function isOutage(error: unknown): boolean {
  const code = grpcCodeOf(error);
  return code === GRPC.unavailable || code === GRPC.cancelled || code === GRPC.deadlineExceeded;
}

/** Whether the server refused a request for want of room, so that the same one may succeed later. */
export function isBusy(error: unknown): boolean {
  return grpcCodeOf(error) === GRPC.resourceExhausted && !isTooLarge(error);
}

/** gRPC refuses a message that is too large with the status of a busy server, though waiting does not help. */
export function isTooLarge(error: unknown): boolean {
  if (!isGrpcServiceError(error)) return error instanceof Error && isTooLarge(error.cause);
  return error.code === GRPC.resourceExhausted && isTooLargeComplaint(error.details);
}
