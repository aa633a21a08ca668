/** The server's routes, as the page uses them. Every URL is relative, so the page works under any base path. */
import { createParser } from 'eventsource-parser';
import type { AnswerOutcome } from '../../../client/answer.js';
import type { RunInfo, RunPage } from '../../../client/list.js';
import type { PausePage } from '../../../client/pending.js';
import type { RunEvent } from '../../../core/events.js';
import type { Json, JsonObject } from '../../../core/json.js';
import type { Message } from '../../../core/messages.js';
import type { RunResult } from '../../../core/result.js';
import { currentKey } from './key.js';

export interface Me {
  role: 'caller' | 'approver' | 'admin';
  by: string;
  temporalUiUrl?: string;
}

export type RunDetail = RunInfo & { result?: RunResult };

export type Answer =
  | { verb: 'approve'; input?: JsonObject }
  | { verb: 'deny'; reason?: string }
  | { verb: 'submit'; result: Json }
  | { verb: 'submit'; error: string };

/** The server's own refusal. Any other error means that it could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Has an `unauthorized` event for each 401. */
export const refusals = new EventTarget();

const READ_TIMEOUT_MS = 15_000;
/** The server may wait over half a minute for a worker's verdict. */
const ANSWER_TIMEOUT_MS = 60_000;

export function readMe(): Promise<Me> {
  return read('v1/me');
}

export function listPauses(after?: string): Promise<PausePage> {
  return read(`v1/pending${query(after)}`);
}

export function listRuns(after?: string): Promise<RunPage> {
  return read(`v1/runs${query(after)}`);
}

export function readRun(runId: string): Promise<RunDetail> {
  return read(runPath(runId));
}

export async function readMessages(runId: string): Promise<Message[]> {
  return (await read<{ messages: Message[] }>(`${runPath(runId)}/transcript`)).messages;
}

export async function readEvents(runId: string): Promise<RunEvent[]> {
  return (await read<{ events: RunEvent[] }>(`${runPath(runId)}/events?follow=false`)).events;
}

/** Gives events as they arrive, until the stream ends. `EventSource` would not do, as it cannot send a key. */
export async function* streamEvents(
  runId: string,
  after: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<RunEvent[]> {
  const { body } = await request(`${runPath(runId)}/events${query(after)}`, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const events: RunEvent[] = [];
  // Only a run's own events have an id.
  const parser = createParser({ onEvent: ({ id, data }) => id && events.push(JSON.parse(data)) });
  // An empty batch says that the stream is open.
  yield [];
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    parser.feed(chunk.value);
    yield events.splice(0);
  }
}

export async function sendAnswer(runId: string, pauseId: string, { verb, ...body }: Answer): Promise<AnswerOutcome> {
  const response = await request(`${runPath(runId)}/pauses/${encodeURIComponent(pauseId)}/${verb}`, {
    method: 'POST',
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS),
  });
  return response.json();
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

function runPath(runId: string): string {
  return `v1/runs/${encodeURIComponent(runId)}`;
}

function query(after: string | undefined): string {
  return after === undefined ? '' : `?${new URLSearchParams({ after })}`;
}

async function read<T>(path: string): Promise<T> {
  return (await request(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) })).json();
}

async function request(path: string, init: RequestInit): Promise<Response> {
  const key = currentKey();
  const headers = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(init.body && { 'content-type': 'application/json' }),
  };
  const response = await fetch(path, { ...init, headers, cache: 'no-store' });
  if (response.ok) return response;
  if (response.status === 401 && key === currentKey()) refusals.dispatchEvent(new Event('unauthorized'));
  const body: { error?: { message?: string } } | undefined = await response.json().catch(() => undefined);
  throw new ApiError(response.status, body?.error?.message ?? `The server answered with status ${response.status}.`);
}
