/** The server's routes, as the page uses them. Every URL is relative, so the page works under any base path. */
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { AnswerOutcome } from '../../../client/answer.js';
import type { RunInfo, RunPage } from '../../../client/list.js';
import type { PausePage } from '../../../client/pending.js';
import type { RunEvent } from '../../../core/events.js';
import type { Message } from '../../../core/messages.js';
import type { RunResult } from '../../../core/result.js';
import type { Json, JsonObject } from '../../../json/values.js';
import type { Role } from '../../identity.js';

export interface Me {
  role: Role;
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

/** Dispatches an `unauthorized` event for each 401 that the server gives. */
export const refusals = new EventTarget();

const READ_TIMEOUT_MS = 15_000;
/** The server may wait over half a minute for a worker's verdict. */
const ANSWER_TIMEOUT_MS = 60_000;
/** The server writes to a stream every 15 seconds, so one that is silent for this long has died unnoticed. */
const MAX_SILENCE_MS = 40_000;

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

/**
 * Hands over events as they arrive, and says whether more may come after the stream has ended. `EventSource` would
 * not do, as it cannot send a key.
 */
export async function streamEvents(
  runId: string,
  { after, signal }: { after?: string; signal: AbortSignal },
  onEvents: (batch: RunEvent[]) => void,
): Promise<{ isOver: boolean }> {
  const { status, body } = await request(`${runPath(runId)}/events${query(after)}`, { signal });
  if (status === 204 || !body) return { isOver: true };
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  for (;;) {
    const silence = setTimeout(() => reader.cancel(), MAX_SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return { isOver: false };
    parser.feed(value);
    const failure = messages.find(({ event }) => event === 'error');
    if (failure) throw toApiError(500, JSON.parse(failure.data));
    onEvents(messages.splice(0).map(({ data }) => JSON.parse(data)));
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
  throw toApiError(response.status, await response.json().catch(() => undefined));
}

function toApiError(status: number, body?: { error?: { message?: string } }): ApiError {
  return new ApiError(status, body?.error?.message ?? `The server answered with status ${status}.`);
}

/** The access key lasts as long as the tab. Its item's name holds the path, as one origin can have several of these pages. */
const KEY_ITEM = `pawl-key:${location.pathname}`;

let tabKey = withStorage((storage) => storage.getItem(KEY_ITEM)) ?? undefined;

export function currentKey(): string | undefined {
  return tabKey;
}

export function setKey(next: string | undefined): void {
  tabKey = next;
  withStorage((storage) => (next === undefined ? storage.removeItem(KEY_ITEM) : storage.setItem(KEY_ITEM, next)));
}

/** A browser can forbid storage. The key then lasts until the page is reloaded. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

export interface Pages<Item> {
  items: Item[];
  hasMore: boolean;
  requests: number;
}

/** Where the server cannot filter, a long stretch of pages can be empty. */
const MAX_REQUESTS_PER_PAGE = 5;

/** Reads from the start of a list until it has `count` pages with something on them. */
export async function readPages<Page extends { next?: string }, Item>(
  list: (after?: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  count: number,
): Promise<Pages<Item>> {
  const items: Item[] = [];
  let [filled, requests] = [0, 0];
  let next: string | undefined;
  do {
    const page = await list(next);
    items.push(...itemsOf(page));
    if (itemsOf(page).length > 0) filled++;
    requests++;
    next = page.next;
  } while (next !== undefined && filled < count && requests < count * MAX_REQUESTS_PER_PAGE);
  return { items, hasMore: next !== undefined, requests };
}
