/** What the workflow and the activities must agree on to report a run. */
import type { CallPolicy } from './calls.js';

/** A span, as a W3C `traceparent`. It is all of a trace that enters history. */
export type SpanRef = string;

interface SpanIds {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

export function toSpanRef({ traceId, spanId, traceFlags }: SpanIds): SpanRef {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
}

export function idsOf(ref: SpanRef): SpanIds {
  const [, traceId = '', spanId = '', flags = ''] = String(ref).split('-');
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16) || 0 };
}

export function isSampled(ref: SpanRef): boolean {
  return idsOf(ref).traceFlags % 2 === 1;
}

/** The span of a sub-agent's call. It is sent once the call has ended, but the sub-agent names it as its parent before. */
export function spanOfCall(turn: SpanRef, idempotencyKey: string): SpanRef {
  return toSpanRef({ ...idsOf(turn), spanId: idempotencyKey.replaceAll('-', '').slice(0, 16) });
}

/** A call's `tool` label. Callers and servers can make names up without end, so only the worker's own are used. */
export function toolLabel(name: string, { isBrought, origin }: Pick<CallPolicy, 'isBrought' | 'origin'>): string {
  if (isBrought) return '(brought)';
  return origin ? `${origin.connector}/*` : name;
}
