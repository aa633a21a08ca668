/** Pawl's promises. Each check yields a sentence for every breach, so that one storm shows them all. */
import type { Message } from '../../src/client/index.js';
import { type CallRecord, callsOf, lateStartsOf } from './calls.js';
import { circumstancesIn, conversationOf, type Entry } from './conversation.js';
import { findDifference } from './difference.js';
import { isAtMostOnce, READ } from './plan.js';
import type { Aftermath, RunRecord } from './storm.js';

export function findBreaches({ records, ledger, unfinished, rejections, crashes }: Aftermath): string[] {
  const breaches = records.flatMap((record) => {
    const calls = callsOf(record, ledger);
    const ofRun = [...checkTranscript(record, calls), ...checkEvents(record, calls)];
    return [
      ...ofRun.map((breach) => `${record.plan.id}: ${breach}`),
      ...calls.flatMap((call) =>
        [...checkStarts(call), ...checkTurn(call, calls, record)].map(
          (breach) => `${call.tool} ${call.label}: ${breach}`,
        ),
      ),
    ];
  });
  return [
    ...crashes.map((output) => `A worker ended by itself: ${output}`),
    ...rejections.map((reason) => `The provider rejected a request: ${reason}`),
    ...unfinished,
    ...breaches,
  ];
}

function* checkTranscript({ plan, result, transcript }: RunRecord, calls: CallRecord[]) {
  if (result.status !== 'completed') return yield `it ended as ${result.status}: ${result.error?.message}`;
  const entries = transcript.flatMap(toEntries);
  const callOf = (label: string) => calls.find((call) => call.label === label);
  const told = circumstancesIn(plan, entries);
  // The provider had to take the conversation's word for which calls began. Here the ledger decides.
  const expected = conversationOf(plan, plan.steps.length, {
    began: (label) => callOf(label)?.starts.length > 0,
    stored: told.stored,
  });
  yield* differences('the transcript', entries, expected);
  yield* differences(
    'the ids of the results',
    transcript.flatMap((message) => (message.role === 'tool' ? message.callId : [])),
    calls.map(({ id }) => id),
  );

  const toolCalls = {};
  for (const { tool } of plan.steps.flat()) toolCalls[tool] = (toolCalls[tool] ?? 0) + 1;
  const { text, summary } = result;
  const last = expected.at(-1);
  yield* differences('the result', [{ text }, summary.steps, summary.toolCalls], [last, plan.steps.length, toolCalls]);
}

function toEntries(message: Message): Entry[] {
  if (message.role === 'user') return [{ user: message.content }];
  if (message.role === 'tool') return [{ result: message.content, isError: message.isError }];
  return [{ text: message.content }, ...message.calls.map(({ name, input }) => ({ name, input }))];
}

function* checkEvents({ plan, live, events, result }: RunRecord, calls: CallRecord[]) {
  // An archive is JSON, which drops the fields that are undefined.
  const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
  yield* differences('the events followed live', plain(live), plain(events));
  if (new Set(events.map(({ cursor }) => cursor)).size < events.length) yield 'two events have the same cursor';

  // Both readings could have the same gap, so the events are held against the plan and history as well.
  yield* differences(
    'the replies and the ending',
    plain(events.flatMap((event) => (event.type === 'model_reply' ? event.step : (event.result ?? [])))),
    plain([...plan.steps.map((_, step) => step + 1), result]),
  );
  for (const { label, tool, events: own, dispatches, recorded } of calls) {
    const pauses = tool === 'pay' ? ['paused', 'resumed'] : [];
    const questions = tool === 'wire' && !recorded ? ['paused', 'resumed'] : [];
    yield* differences(
      `the events of ${tool} ${label}`,
      own.map(({ type }) => type),
      [...pauses, ...dispatches.map(() => 'tool_started'), ...questions, 'tool_finished'],
    );
  }
}

/** Holds what really ran against what was recorded. */
function* checkStarts(call: CallRecord) {
  const { tool, isDenied, starts, ends, events, dispatches, recorded, finishedAtMs } = call;
  if (isDenied && starts.length + dispatches.length > 0) yield 'it was denied, and ran';
  if (isAtMostOnce(tool) && starts.length > 1) yield `it is atMostOnce, and began ${starts.length} times`;
  for (const { attempt, atMs } of lateStartsOf(call)) {
    const source = recorded ? `of attempt ${recorded.attempt}` : 'from the ledger';
    yield `attempt ${attempt} began ${atMs - finishedAtMs} ms after the result ${source} was recorded`;
  }

  if (dispatches.slice(0, -1).some(({ completedAtMs }) => completedAtMs)) yield 'it was scheduled again after a result';
  if (new Set(starts.map(({ attempt }) => attempt)).size < starts.length) yield 'one attempt began twice';
  if (starts.some(({ attempt }) => !(attempt <= dispatches.at(-1)?.attempt))) yield 'history lacks an attempt that ran';
  if (recorded && tool !== READ && !ends.some(({ attempt }) => attempt === recorded.attempt)) {
    yield 'the attempt whose result was recorded never ended';
  }
  const keys = [...starts, ...events].flatMap((source) => source.idempotencyKey ?? []);
  if (new Set(keys).size > 1) yield 'its idempotency key changed';
  const approval = events.find((event) => event.type === 'resumed' && event.outcome === 'approved');
  if (tool === 'pay' && starts.some(({ atMs }) => !(atMs >= Date.parse(approval?.at)))) yield 'it began unapproved';
}

/** A call that is not parallel-safe is handed out after those before it have results, and before those after it. */
function* checkTurn(call: CallRecord, calls: CallRecord[], { events }: RunRecord) {
  const place = ({ events: own }: CallRecord, type: string) => events.indexOf(own.find((event) => event.type === type));
  const startedAt = place(call, 'tool_started');
  for (const earlier of calls.slice(0, calls.indexOf(call))) {
    const mustWait = startedAt >= 0 && [call.tool, earlier.tool].includes('alone');
    if (mustWait && startedAt < place(earlier, 'tool_finished')) yield `it did not wait for ${earlier.label}`;
  }
}

function* differences(subject: string, actual: unknown[], expected: unknown[]) {
  const difference = findDifference(actual, expected);
  if (difference) yield `in ${subject}, ${difference}`;
}
