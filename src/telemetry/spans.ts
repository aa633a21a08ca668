/** All that Pawl asks of OpenTelemetry. Until a tracer is registered, none of it does anything. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  isSpanContextValid,
  type ProxyTracerProvider,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { idsOf, isSampled, type SpanRef, toSpanRef } from '../core/spans.js';
import { capturesContent } from './content.js';
import type { Fault } from './fault.js';

export interface SpanStart extends SpanOptions {
  name: string;
}

export interface SpanEnd {
  attributes?: Attributes;
  /** What was said. The function is called only if content is to be captured. */
  content?(): Attributes;
  fault?: Fault;
  atMs?: number;
}

/** The key of `suppressTracing` in `@opentelemetry/core`, which the API does not export. */
const SUPPRESSED = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

/** With a worker's 20 s to drain and its wind-down, this fits the 30 s that Kubernetes allows by default. */
const FLUSH_TIMEOUT_MS = 3_000;

export function startSpan({ name, ...options }: SpanStart, parent: SpanRef | undefined): Span {
  return trace.getTracer('pawl').startSpan(name, { ...options, root: parent === undefined }, under(parent));
}

export function endSpan(span: Span, { attributes = {}, content, fault, atMs }: SpanEnd = {}): void {
  const hasContent = span.isRecording() && capturesContent();
  span.setAttributes({ ...attributes, ...(hasContent && content?.()), 'error.type': fault?.type });
  if (fault) span.setStatus({ code: SpanStatusCode.ERROR, message: hasContent ? fault.message : undefined });
  span.end(atMs);
}

/**
 * Gets ids and the sampler's decision for a span that will end much later, perhaps on another host. The API gives them
 * only by starting a span, which is then ended as unsampled, so that it is not exported.
 */
export function reserveSpan(start: SpanStart, parent: SpanRef | undefined): SpanRef | undefined {
  const span = startSpan(start, parent);
  const ids = span.spanContext();
  // With no tracer, a span has no ids, or else its parent's.
  const ref = isSpanContextValid(ids) && toSpanRef(ids) !== parent ? toSpanRef(ids) : undefined;
  if (span.isRecording()) Reflect.set(ids, 'traceFlags', TraceFlags.NONE);
  span.end();
  return ref;
}

/**
 * Sends a span under the ids that its children already name. The API cannot choose ids, so it starts as its own child,
 * which keeps its trace and its sampling, and then takes its place. A tracer that does not let it leaves it a child.
 */
export function sendReserved(ref: SpanRef, parent: SpanRef | undefined, start: SpanStart, end: SpanEnd): void {
  if (!isSampled(ref)) return;
  const span = startSpan(start, parent ?? ref);
  if (span.isRecording()) Reflect.set(span.spanContext(), 'spanId', idsOf(ref).spanId);
  // Versions 2 and 1 of the SDK.
  for (const key of ['parentSpanContext', 'parentSpanId'])
    if (parent === undefined && key in span) Reflect.set(span, key, undefined);
  endSpan(span, end);
}

/** Runs `work` so that its spans are children of `parent`. */
export function within<T>(parent: Span | SpanRef | undefined, work: () => T): T {
  if (parent === undefined) return work();
  return context.with(typeof parent === 'string' ? under(parent) : trace.setSpan(context.active(), parent), work);
}

/** No instrumentation records what `work` does. */
export function untraced<T>(work: () => T): T {
  return context.with(context.active().setValue(SUPPRESSED, true), work);
}

/** Sends the spans that the SDK holds for its next batch, which an exit would lose. It never throws. */
export async function flushSpans(): Promise<void> {
  const proxy: Partial<ProxyTracerProvider> = trace.getTracerProvider();
  const provider = (proxy.getDelegate?.() ?? proxy) as { forceFlush?(): Promise<void> };
  const done = new AbortController();
  const flush = async (): Promise<void> => provider.forceFlush?.();
  await Promise.race([flush(), sleep(FLUSH_TIMEOUT_MS, undefined, done)]).catch(() => {});
  done.abort();
}

function under(parent: SpanRef | undefined): Context {
  const active = context.active();
  return parent === undefined ? active : trace.setSpanContext(active, { ...idsOf(parent), isRemote: true });
}
