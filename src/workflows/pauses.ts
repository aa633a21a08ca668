import { ActivityFailure, condition, defineSignal, log, setCurrentDetails, setHandler } from '@temporalio/workflow';
import { type Acceptance, type Choice, expiry, toChoice, type Verdict } from '../core/calls.js';
import { idOf } from '../core/ids.js';
import { type AnswerSignal, choiceKeyOf, originOf, type Pause, SIGNAL_FOR } from '../core/pause.js';
import { isObject } from '../json/values.js';
import type { Answer, PausedCall } from '../protocol/activities.js';
import type { Progress } from '../protocol/carried.js';
import { checkAnswer } from './activities.js';
import { AnswerQueue } from './answers.js';
import { describeRun, labelPause } from './details.js';
import { describeFailure, isPassing, throwIfCancelled } from './failures.js';
import { RecordedInput } from './handouts.js';
import type { Hooks } from './hooks.js';
import { announce, markWaiting, publish, withdraw } from './records.js';
import type { Relay } from './relay.js';
import { reportPause } from './reports.js';
import { hasChange } from './versions.js';

/** The server keeps a cancelled timer's task until it is due, so a long wait is made of several. */
const WAIT_SLICE_MS = 30 * 24 * 3_600_000;

interface OpenPause {
  pause: Pause;
  call: PausedCall;
  answers: AnswerQueue;
  recorded: RecordedInput;
}

/** Holds calls until someone answers for them. The first answer that is accepted wins. A sub-agent asks its parent. */
export class Pauses {
  private readonly open = new Map<string, OpenPause>();
  /** Choices to apply to a tool's other calls, by `choiceKeyOf`. */
  readonly remembered: Map<string, Choice>;
  /** Why the latest answer had no effect. Someone who signals from Temporal's UI or CLI has no other way to learn. */
  private complaint?: string;

  constructor(
    private readonly hooks: Hooks,
    private readonly progress: Progress,
    private readonly relay: Relay,
    remembered?: [string, Choice][],
  ) {
    this.remembered = new Map(remembered);
    for (const signal of new Set(Object.values(SIGNAL_FOR))) {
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

  /** The open pauses of one kind that have no answer waiting to be judged. */
  idsOf(kind: Pause['kind']): string[] {
    return [...this.open].flatMap(([id, { pause }]) => (pause.kind === kind && this.isUnanswered(id) ? id : []));
  }

  isUnanswered(id: string): boolean {
    return this.open.get(id)?.answers.isEmpty ?? false;
  }

  /** Waits for the verdict on a pause, which has the call's next move. */
  wait(pause: Pause, call: PausedCall): Promise<Acceptance> {
    const { lineage, agent } = this.progress.scope;
    return lineage ? this.passUp(pause, call, { agent, runId: idOf(lineage.ownId) }) : this.holdHere(pause, call);
  }

  private async passUp(pause: Pause, call: PausedCall, via: Pause['via']): Promise<Acceptance> {
    this.open.set(pause.id, toOpen(pause, call));
    announce(pause, { isListed: false });
    this.show();
    try {
      return await this.relay.ask({ via, ...pause }, call);
    } finally {
      this.open.delete(pause.id);
      this.show();
    }
  }

  private async holdHere(pause: Pause, call: PausedCall): Promise<Acceptance> {
    const choice = pause.kind === 'approval' ? this.remembered.get(choiceKeyOf(pause)) : undefined;
    const standing = choice && (await judge(toOpen(pause, call), choice));
    if (standing?.accepted) return standing;
    throwIfCancelled();

    const at = new Date().toJSON();
    const entry = toOpen(pause, { ...call, pausedAt: at });
    // A sign-in that ended just before this pause opened could not signal it, so it begins with a look for the token.
    if (pause.kind === 'sign_in') entry.answers.add({ approved: true, at });
    this.open.set(pause.id, entry);
    announce(pause, { isListed: true });
    this.show();
    reportPause(this.progress, pause);
    this.hooks.send('paused', { pauseId: pause.id });
    let isAnswered = false;
    try {
      const verdict = await this.firstAccepted(entry);
      isAnswered = true;
      if (verdict.resolution.remember) this.remember(choiceKeyOf(pause), toChoice(verdict));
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
    const expiresAtMs =
      'expiresAt' in pause && pause.expiresAt ? Date.parse(pause.expiresAt) : Number.POSITIVE_INFINITY;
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
      const verdict = answer ? await judge(entry, answer) : record(expiry(pause, pause.callId, new Date().toJSON()));
      if (verdict?.accepted) return verdict;
      if (!verdict) this.complain(`An answer to ${pause.id} cannot be checked just now, and is kept for later.`);
      else if (pause.kind !== 'sign_in' || verdict.answerId)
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

  /** The choice also answers the tool's pauses that are open now. `authorize` still judges it for each call. */
  private remember(key: string, choice: Choice): void {
    this.remembered.set(key, choice);
    for (const { pause, answers } of this.open.values()) {
      if (pause.kind === 'approval' && choiceKeyOf(pause) === key) answers.add(choice);
    }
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

function toOpen(pause: Pause, call: PausedCall): OpenPause {
  return { pause, call, answers: new AnswerQueue(), recorded: new RecordedInput() };
}

/** Gives nothing if the answer could not be judged, and has been put aside for later. */
async function judge(entry: OpenPause, answer: Answer): Promise<Verdict | undefined> {
  const [{ input, ...pause }, paused] = [entry.pause, entry.call];
  try {
    return await checkAnswer({ ...paused, call: { ...paused.call, input }, pause, answer }, entry.recorded);
  } catch (error) {
    throwIfCancelled();
    if (!(error instanceof ActivityFailure)) throw error;
    const { message } = describeFailure(error);
    const isKept = 'signal' in answer && isPassing(error) && hasChange('defer-answers') && entry.answers.defer(answer);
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
