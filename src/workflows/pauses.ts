import {
  ActivityFailure,
  condition,
  defineSignal,
  log,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { type CarriedChoices, Choices, originOf } from '../core/answers.js';
import { isHistoryFull } from '../core/bounds.js';
import type { Acceptance, Verdict } from '../core/calls.js';
import { idOf } from '../core/ids.js';
import { expiryOf, type Pause } from '../core/pause.js';
import { ANSWER_SIGNALS, type AnswerSignal, expire, rulesOf } from '../core/pause-kinds.js';
import { isObject } from '../json/values.js';
import type { Answer, Waiter } from '../protocol/activities.js';
import type { Progress } from '../protocol/carried.js';
import { checkAnswer } from './activities.js';
import { describeRun, labelPause } from './details.js';
import { describeFailure, isTransient, throwIfCancelled } from './failures.js';
import { RecordedInput } from './handouts.js';
import type { Hooks } from './hooks.js';
import { announce, markWaiting, publish, withdraw } from './records.js';
import { type Relay, withInput } from './relay.js';
import { reportPause } from './reports.js';
import { hasChange } from './versions.js';

/** The server keeps a cancelled timer's task until it is due, so a long wait is made of several. */
const WAIT_SLICE_MS = 30 * 24 * 3_600_000;

interface OpenPause {
  pause: Pause;
  waiter: Waiter;
  /** When the pause opened, once it has. */
  pausedAt?: string;
  answers: AnswerQueue;
  recorded: RecordedInput;
}

/** Holds pauses until they are answered. The first answer that is accepted wins. A sub-agent asks its parent. */
export class Pauses {
  private readonly open = new Map<string, OpenPause>();
  readonly choices: Choices;
  private opened = 0;
  /** Why the latest answer had no effect. Someone who signals from Temporal's UI or CLI has no other way to learn. */
  private complaint?: string;

  constructor(
    private readonly hooks: Hooks,
    private readonly progress: Progress,
    private readonly relay: Relay,
    carried?: CarriedChoices,
  ) {
    this.choices = new Choices(carried);
    for (const signal of ANSWER_SIGNALS) {
      let received = 0;
      setHandler(defineSignal<[unknown]>(signal), (payload) => this.receive(signal, received++, payload), {
        description: 'Answers a pause. The run’s current details give the payload.',
      });
    }
    this.show();
  }

  get openCount(): number {
    return this.open.size;
  }

  /** Whether there are open pauses, and each of them waits for a person. */
  get areAllForPeople(): boolean {
    return this.open.size > 0 && [...this.open.values()].every(({ pause }) => rulesOf(pause.kind).needsPerson);
  }

  /** The ids of the pauses whose calls the caller is to run, and that have no answer waiting to be judged. */
  get withCaller(): string[] {
    return [...this.open].flatMap(([id, { pause }]) =>
      rulesOf(pause.kind).isRunByCaller && this.isUnanswered(id) ? id : [],
    );
  }

  isUnanswered(id: string): boolean {
    return this.open.get(id)?.answers.isEmpty ?? false;
  }

  /** Waits for the verdict on a pause. A call's verdict has its next move. */
  wait(pause: Pause, waiter: Waiter): Promise<Acceptance> {
    const { lineage, agent } = this.progress.scope;
    if (!lineage) return this.holdHere(pause, waiter);
    return this.passUp(pause, waiter, { agent, runId: idOf(lineage.ownId) });
  }

  private async passUp(pause: Pause, waiter: Waiter, via: Pause['via']): Promise<Acceptance> {
    this.open.set(pause.id, toOpen(pause, waiter));
    announce(pause);
    this.show();
    try {
      const verdict = await this.relay.ask({ via, ...pause }, waiter);
      this.choices.note(pause, verdict);
      return verdict;
    } finally {
      this.open.delete(pause.id);
      this.show();
    }
  }

  private async holdHere(pause: Pause, waiter: Waiter): Promise<Acceptance> {
    const choice = this.choices.find(pause);
    const remembered = choice && (await judge(toOpen(pause, waiter), choice));
    if (remembered?.accepted) return remembered;
    throwIfCancelled();

    const at = new Date().toJSON();
    const entry = { ...toOpen(pause, waiter), pausedAt: at };
    // A sign-in that ended just before its pause opened could not signal it.
    if (rulesOf(pause.kind).looksFirst) entry.answers.add({ approved: true, at });
    this.open.set(pause.id, entry);
    announce(pause, this.opened++);
    this.show();
    reportPause(this.progress, pause);
    this.hooks.send('paused', { pauseId: pause.id });
    let isAnswered = false;
    try {
      const verdict = await this.firstAccepted(entry);
      isAnswered = true;
      this.remember(pause, verdict);
      this.hooks.send('resumed', { pauseId: pause.id });
      this.complaint = undefined;
      return verdict;
    } finally {
      this.open.delete(pause.id);
      withdraw(pause, { isAnswered, stillOpen: this.open.size });
      this.show();
      if (!isAnswered && this.hooks.has('resumed') && hasChange('notify-withdrawn'))
        this.hooks.send('resumed', { pauseId: pause.id });
    }
  }

  private async firstAccepted(entry: OpenPause): Promise<Acceptance> {
    const { pause, answers } = entry;
    const expiresAt = expiryOf(pause);
    const expiresAtMs = expiresAt ? Date.parse(expiresAt) : Number.POSITIVE_INFINITY;
    const hasAnswer = (): boolean => answers.hasDue;
    for (;;) {
      // An answer that came in time holds off the expiry until it has been judged.
      const untilMs = answers.retryAtMs ?? expiresAtMs;
      // There is a timer even with no expiry, since its summary is what shows the wait on the UI's timeline.
      while (!hasAnswer() && Date.now() < untilMs) {
        await condition(hasAnswer, Math.min(untilMs - Date.now(), WAIT_SLICE_MS), { summary: labelPause(pause) });
      }
      // After an outage, an answer and the expiry arrive together. `checkAnswer` finds out which came first.
      const answer = answers.next();
      const verdict = answer ? await judge(entry, answer) : record(expire(pause, new Date().toJSON()));
      if (verdict?.accepted) return verdict;
      if (!verdict) this.complain(`An answer to ${pause.id} cannot be checked just now, and is kept for later.`);
      else if (verdict.at || !rulesOf(pause.kind).looksFirst)
        this.complain(`An answer to ${pause.id} was rejected: ${verdict.reason}`);
    }
  }

  /** Only the ids are looked at here. Judging the rest in an activity lets its rules change with no effect on replay. */
  private receive(signal: AnswerSignal, ordinal: number, payload: unknown): void {
    const fields = isObject(payload) ? payload : {};
    const entry = typeof fields.id === 'string' ? this.open.get(fields.id) : undefined;
    const [answer, rootId] = [{ signal, ordinal, ...originOf(fields) }, this.progress.scope.lineage?.rootId];
    if (!entry) this.complain(`An "${signal}" signal was ignored, because its "id" names no open pause.`);
    else if (rootId === undefined) entry.answers.add(answer);
    else reject(entry.pause, answer, `This run is a sub-agent’s. Answer on its root, "${idOf(rootId)}".`);
  }

  /** A remembered choice also answers the tool's pauses that are open now. `authorize` still judges it for each call. */
  private remember(answered: Pause, verdict: Acceptance): void {
    const choice = this.choices.note(answered, verdict);
    if (!choice) return;
    for (const { pause, answers } of this.open.values()) if (this.choices.find(pause) === choice) answers.add(choice);
  }

  private complain(complaint: string): void {
    log.info('An answer had no effect');
    this.complaint = complaint;
    this.show();
  }

  /** Brings what Temporal's UI says of the run up to date. */
  show(): void {
    markWaiting(this.open.size > 0);
    const pauses = [...this.open.values()].map(({ pause }) => pause);
    setCurrentDetails(describeRun(this.progress, pauses, this.complaint));
  }
}

function toOpen(pause: Pause, waiter: Waiter): OpenPause {
  return { pause, waiter, answers: new AnswerQueue(), recorded: new RecordedInput() };
}

/** Gives nothing if the answer could not be judged, and has been put aside for later. */
async function judge(entry: OpenPause, answer: Answer): Promise<Verdict | undefined> {
  const { input, ...pause } = entry.pause;
  try {
    return await checkAnswer(
      { ...withInput(entry.waiter, input), pausedAt: entry.pausedAt, pause, answer },
      entry.recorded,
    );
  } catch (error) {
    throwIfCancelled();
    if (!(error instanceof ActivityFailure)) throw error;
    const { message } = describeFailure(error);
    const isKept =
      'signal' in answer && isTransient(error) && hasChange('defer-answers') && entry.answers.defer(answer);
    if (!isKept) return reject(entry.pause, answer, `The answer could not be checked, so send it again. ${message}`);
    publish({ type: 'deferred', answerId: answer.answerId, reason: `It cannot be checked just now. ${message}` });
    return undefined;
  }
}

function reject({ id }: Pause, answer: Answer, reason: string): Verdict {
  const origin = 'signal' in answer && { answerId: answer.answerId, by: answer.by, at: new Date().toJSON() };
  return record({ pauseId: id, accepted: false, reason, ...origin });
}

/** Publishes a verdict that the workflow reached itself. */
function record(verdict: Verdict): Verdict {
  publish({ type: 'judged', verdict });
  return verdict;
}

const FIRST_WAIT_MS = 2_000;
const MAX_WAIT_MS = 5 * 60_000;
/** An answer is given up only after both, as the time may have passed while no worker ran. */
const PATIENCE = { ms: 3_600_000, failures: 5 };

/**
 * The answers to one pause that have yet to be judged, oldest first. An answer that cannot be judged, as while
 * `authorize` is down, steps aside until later, so that it cannot keep the others waiting.
 */
class AnswerQueue {
  /** When the answers that have stepped aside are due again. */
  retryAtMs?: number;
  private readonly failures = new Map<Answer, { count: number; sinceMs: number }>();
  private readonly due: Answer[] = [];
  private deferred: Answer[] = [];
  private rounds = 0;

  get isEmpty(): boolean {
    return !this.hasDue && this.deferred.length === 0;
  }

  get hasDue(): boolean {
    return this.due.length > 0;
  }

  /** The oldest answer that has stepped aside goes ahead of the new one, since the first answer should win if it can. */
  add(answer: Answer): void {
    this.due.push(...this.deferred.splice(0, 1), answer);
  }

  /** The answer to judge now. The caller asks once one is due, or the pause has expired. */
  next(): Answer | undefined {
    if (!this.hasDue) this.due.push(...this.deferred.splice(0));
    if (this.deferred.length === 0) this.retryAtMs = undefined;
    return this.due.shift();
  }

  /** Puts an answer aside. It gives false if that has been tried for long enough. */
  defer(answer: Answer): boolean {
    const { count, sinceMs } = this.failures.get(answer) ?? { count: 0, sinceMs: Date.now() };
    const isHopeless = count >= PATIENCE.failures && Date.now() - sinceMs >= PATIENCE.ms;
    if (isHopeless || isHistoryFull(workflowInfo())) return false;
    // A map keeps the place at which a key was first set, which is the order of arrival.
    this.failures.set(answer, { count: count + 1, sinceMs });
    this.deferred = [...this.failures.keys()].filter((each) => each === answer || this.deferred.includes(each));
    this.retryAtMs ??= Date.now() + Math.min(FIRST_WAIT_MS * 2 ** this.rounds++, MAX_WAIT_MS);
    return true;
  }
}
