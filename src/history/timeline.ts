import { Backlog } from '../core/backlog.js';
import { type DoneMove, failure, type Move, toResult, type Verdict } from '../core/calls.js';
import type { EventBody, RunEvent } from '../core/events.js';
import type { Json, JsonObject } from '../core/json.js';
import { type Message, type ToolCall, type ToolMessage, toMessage } from '../core/messages.js';
import type { Pause, Resolution } from '../core/pause.js';
import type { Compacted, Reply } from '../core/protocol.js';
import type { Relayed } from '../core/relay.js';
import {
  countReply,
  countResult,
  countUsage,
  EMPTY_SUMMARY,
  type Ending,
  type RunResult,
  type RunSummary,
  toRunResult,
} from '../core/result.js';
import { toRealCall } from '../core/routing.js';
import { findStartFault, type TurnRequest, toMessages } from '../core/start.js';
import { toCursor } from './cursor.js';
import { type Continuation, type DatedFact, readFacts } from './facts.js';
import type { HistorySource } from './source.js';

interface CallState {
  call: ToolCall;
  /** The arguments as last checked or edited. */
  input: JsonObject;
  result?: ToolMessage;
}

/** It names its turn only if that is not the one under way. */
type TurnEvent = EventBody & { turn?: string };

export interface PauseState {
  pause: Pause;
  /** Absent while the pause is open, and if the run ended first. */
  resolution?: Resolution;
}

/** One execution of a run, as its history tells it. Facts go in, and the events that they amount to come out. */
export class Timeline {
  readonly pauses = new Map<string, PauseState>();
  readonly events: RunEvent[] = [];
  backlog = Backlog.open(undefined);
  /** The turn that a conversation has under way. */
  turn?: string;
  /** Of the latest turn that has ended in this execution. */
  result?: RunResult;
  /** Whether nothing more can happen. */
  isOver = false;
  /** The activity in which the model is writing a reply that is streamed. */
  writer?: string;
  /** Absent in a run's first execution. */
  continuation?: Continuation;
  /** Takes the place of the earlier executions if they were not archived, once they have been deleted. */
  standIn?: { events: RunEvent[]; transcript: Message[] };
  private readonly settled: Message[] = [];
  /** The calls of the latest reply, in the model's order. */
  private calls = new Map<string, CallState>();
  /** The turn's pauses that are for none of its calls: sign-ins before the first, and those of sub-agents. */
  private readonly callless = new Set<string>();
  /** The pauses that sub-agents have sent up. */
  private readonly relayed = new Map<string, Pause>();
  private isSubAgent = false;
  private isStreamed = false;
  private text = '';
  private output?: Json;
  private summary = EMPTY_SUMMARY;

  /** All that has happened so far. */
  static async read(source: HistorySource): Promise<Timeline> {
    const timeline = new Timeline();
    for await (const fact of readFacts(source, { follow: false })) timeline.apply(fact);
    return timeline;
  }

  get segment(): number {
    return this.continuation?.carried.progress.segment ?? 0;
  }

  get transcript(): Message[] {
    return [...this.settled, ...this.latestResults()];
  }

  get pending(): Pause[] {
    return [...this.pauses.values()].filter((state) => this.isOpen(state)).map(({ pause }) => pause);
  }

  isOpen({ pause, resolution }: PauseState): boolean {
    const state = this.calls.get(pause.callId);
    return !resolution && (state ? !state.result : this.callless.has(pause.id));
  }

  /** Whether a conversation's turn is under way or waiting. */
  isUnfinished(turn: string): boolean {
    return this.turn === turn || this.backlog.turns.some((letter) => letter.turn === turn);
  }

  apply(fact: DatedFact): RunEvent[] {
    if (this.isOver) return [];
    const { turn } = this;
    const events = this.eventsOf(fact).map((body, index) => ({
      cursor: toCursor([this.segment, fact.eventId, index]),
      at: fact.at,
      ...(turn !== undefined && { turn }),
      ...body,
    }));
    for (const event of events) this.events.push(event);
    return events;
  }

  private eventsOf(fact: DatedFact): TurnEvent[] {
    switch (fact.type) {
      case 'started':
        if (findStartFault(fact.start) !== undefined) return [];
        this.backlog = Backlog.open(fact.start.turn);
        this.isSubAgent = fact.start.lineage !== undefined;
        this.begin(fact.start.turn, fact.start);
        return [];
      case 'signalled':
        this.backlog.receive(fact.signal, fact.payload);
        return [];
      case 'took':
        return this.take(fact.key);
      case 'dropped':
        return [this.drop(fact.turn, fact.ending)];
      case 'asked':
        this.writer = this.isStreamed ? fact.activityId : undefined;
        return [];
      case 'continued':
        this.continueFrom(fact, fact.at);
        return [];
      case 'compacted':
        return fact.outcome ? [this.compact(fact.outcome)] : [];
      case 'unavailable':
        return fact.faults.map((fault) => ({ type: 'tools_unavailable', ...fault }));
      case 'prompted':
        this.append([fact.message]);
        return [];
      case 'replied':
        return this.reply(fact.reply);
      case 'dispatched': {
        const { call, idempotencyKey, approval } = fact.input;
        return [
          { type: 'tool_started', callId: call.id, tool: call.name, input: call.input, idempotencyKey, approval },
        ];
      }
      case 'delegated': {
        const { callId, idempotencyKey, approval, runId } = fact;
        const { call, input } = this.stateOf(callId);
        return [{ type: 'tool_started', callId, tool: call.name, input, idempotencyKey, approval, runId }];
      }
      case 'collected':
        this.summary = countUsage(this.summary, fact.usage);
        return this.move(fact.callId, fact.move).map((event) => ({ ...event, usage: fact.usage }));
      case 'relayed':
        return this.relay(fact.message);
      case 'moved':
      case 'settled':
        return this.move(fact.callId, fact.move);
      case 'paused': {
        const { id, callId } = fact.pause;
        const pause =
          this.relayed.get(id) ?? ({ ...fact.pause, input: callId ? this.stateOf(callId).input : {} } as Pause);
        if (!callId || pause.via) this.callless.add(id);
        this.pauses.set(pause.id, { pause });
        return [{ type: 'paused', pause }];
      }
      case 'caughtUp':
      case 'rolledOver':
        return [];
      case 'judged':
        return this.judge(fact.verdict);
      case 'finished':
        return this.finish(fact.ending, fact.summary);
      case 'closed':
        return this.close(fact.ending);
    }
  }

  private begin(turn: string | undefined, { input, stream = false }: TurnRequest): void {
    this.turn = turn;
    this.isStreamed = stream;
    this.text = '';
    this.output = undefined;
    this.summary = EMPTY_SUMMARY;
    this.append(toMessages(input));
  }

  private take(key: string): EventBody[] {
    const letter = this.backlog.take(key);
    if (!letter) throw new Error(`History mentions message ${key}, which never arrived.`);
    if (letter.kind === 'turn') {
      this.begin(letter.turn, letter.request);
      return [];
    }
    this.append([{ role: 'user', content: letter.text }]);
    return [{ type: 'steered', text: letter.text }];
  }

  private drop(turn: string, ending: Ending): TurnEvent {
    this.backlog.forget(turn);
    return { type: 'finished', turn, result: toRunResult(ending, { text: '', summary: EMPTY_SUMMARY }) };
  }

  private continueFrom(continuation: Continuation, at: string): void {
    const { progress, window, backlog, plan } = continuation.carried;
    this.backlog = new Backlog(progress.segment, backlog);
    this.turn = progress.turn;
    this.isStreamed = plan?.stream ?? false;
    this.isSubAgent = progress.scope.lineage !== undefined;
    this.continuation = continuation;
    this.text = progress.text;
    this.summary = progress.summary;
    if (!window.content) return;
    const cursor = toCursor([progress.segment, 0, 0]);
    this.standIn = {
      events: [{ cursor, at, turn: progress.turn, type: 'compacted', reason: 'deleted', throughStep: progress.step }],
      transcript: window.content.messages.map(toMessage),
    };
  }

  private reply({ step, model, message, plans, usage, streamed, output }: Reply): EventBody[] {
    this.writer = undefined;
    const text = message.content;
    const calls = message.calls.map(toRealCall);
    this.append([{ role: 'assistant', content: text, calls }]);
    this.calls = new Map(calls.map((call) => [call.id, { call, input: call.input }]));
    this.text = text;
    this.output = output;
    this.summary = countReply(this.summary, usage);
    const refusals = calls.flatMap(({ id }, position) => this.move(id, plans[position]?.move));
    return [{ type: 'model_reply', step, model, text, calls, usage, ...(streamed && { streamed }) }, ...refusals];
  }

  private compact({ reason, model, compaction, usage }: NonNullable<Compacted['outcome']>): EventBody {
    this.summary = countUsage(this.summary, usage);
    const messages = compaction.keepFrom - (compaction.pinned === undefined ? 0 : 1);
    return { type: 'compacted', reason, model, messages, summary: compaction.summary, usage };
  }

  private move(callId: string, move: Move | null | undefined): EventBody[] {
    const state = this.stateOf(callId);
    if (move?.kind === 'pause') state.input = move.input;
    if (move?.kind === 'run') state.input = move.checked ?? state.input;
    return move?.kind === 'done' ? [this.settle(state, move)] : [];
  }

  private settle(state: CallState, move: DoneMove): EventBody {
    state.result = toResult(state.call, move);
    this.summary = countResult(this.summary, state.result);
    const { content, isError } = move;
    return { type: 'tool_finished', callId: state.call.id, tool: state.call.name, content, isError };
  }

  private judge(verdict: Verdict): EventBody[] {
    if (!verdict.accepted) return [];
    const isOwn = verdict.callId !== '' && !this.relayed.has(verdict.pauseId);
    const moved = isOwn ? this.move(verdict.callId, verdict.move) : [];
    const state = this.pauses.get(verdict.pauseId);
    // A remembered choice settles a call that never paused.
    if (!state || state.resolution) return moved;
    state.resolution = verdict.resolution;
    return [{ type: 'resumed', pause: state.pause, ...verdict.resolution }, ...moved];
  }

  private relay(message: Relayed | undefined): EventBody[] {
    if (message?.type === 'ask' && !this.calls.has(message.pause.callId))
      this.relayed.set(message.pause.id, message.pause);
    const state = message?.type === 'verdict' && this.pauses.get(message.verdict.pauseId);
    return state && this.isSubAgent && this.isOpen(state) ? this.judge(message.verdict) : [];
  }

  private close(ending: Ending): TurnEvent[] {
    const isAtRest = this.backlog.isConversation && this.turn === undefined;
    const events = isAtRest ? [] : [...this.abandonCalls(), ...this.finish(ending, this.summary)];
    this.isOver = true;
    return [...events, ...this.backlog.turns.map(({ turn }) => this.drop(turn, ending))];
  }

  /** The workflow was stopped from outside, and could not give its open calls their results. */
  private abandonCalls(): EventBody[] {
    const move = failure('The run was stopped before this call had a result. It may or may not have taken effect.');
    return [...this.calls.values()].filter(({ result }) => !result).map((state) => this.settle(state, move));
  }

  private finish(ending: Ending, summary: RunSummary): EventBody[] {
    this.result = toRunResult(ending, { text: this.text, output: this.output, summary });
    this.turn = undefined;
    this.writer = undefined;
    this.callless.clear();
    this.isOver = !this.backlog.isConversation;
    return [{ type: 'finished', result: this.result }];
  }

  private append(messages: Message[]): void {
    for (const message of [...this.latestResults(), ...messages]) this.settled.push(message);
    this.calls = new Map();
  }

  private latestResults(): ToolMessage[] {
    return [...this.calls.values()].flatMap(({ result }) => result ?? []);
  }

  private stateOf(callId: string): CallState {
    const state = this.calls.get(callId);
    if (!state) throw new Error(`History mentions call ${callId}, which the latest reply did not make.`);
    return state;
  }
}
