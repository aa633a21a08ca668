import { ActivityFailure, condition, defineSignal, log, setCurrentDetails, setHandler } from '@temporalio/workflow';
import { type Acceptance, expiry, type Verdict } from '../core/calls.js';
import type { Progress } from '../core/carried.js';
import { idOf } from '../core/ids.js';
import { isObject } from '../core/json.js';
import { type AnswerSignal, answerIdOf, type Pause, SIGNAL_FOR } from '../core/pause.js';
import type { Answer, Choice, PausedCall } from '../core/protocol.js';
import { checkAnswer } from './activities.js';
import { describeRun, labelPause } from './details.js';
import { describeFailure, throwIfCancelled } from './failures.js';
import type { Hooks } from './hooks.js';
import { announce, markWaiting, publish, withdraw } from './records.js';
import type { Relay } from './relay.js';

/** The server keeps a cancelled timer's task until it is due, so a long wait is made of several. */
const WAIT_SLICE_MS = 30 * 24 * 3_600_000;

interface OpenPause {
  pause: Pause;
  /** Answers that have yet to be judged, oldest first. */
  answers: Answer[];
}

/** Holds calls until someone answers for them. The first answer that is accepted wins. A sub-agent asks its parent. */
export class Pauses {
  private readonly open = new Map<string, OpenPause>();
  /** Choices to apply to a tool's other calls, by `keyOf`. */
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

  /** Waits for the verdict on a pause, which has the call's next move. */
  wait(pause: Pause, call: PausedCall): Promise<Acceptance> {
    const { lineage, agent } = this.progress.scope;
    return lineage ? this.passUp(pause, call, { agent, runId: idOf(lineage.ownId) }) : this.holdHere(pause, call);
  }

  private async passUp(pause: Pause, call: PausedCall, via: Pause['via']): Promise<Acceptance> {
    this.open.set(pause.id, { pause, answers: [] });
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
    const choice = pause.kind === 'approval' ? this.remembered.get(keyOf(pause)) : undefined;
    const standing = choice && (await judge(pause, call, choice));
    if (standing?.accepted) return standing;
    throwIfCancelled();

    // A sign-in that ended just before this pause opened could not signal it, so it begins with a look for the token.
    const answers: Answer[] = pause.kind === 'sign_in' ? [{ approved: true, at: new Date().toJSON() }] : [];
    const entry: OpenPause = { pause, answers };
    this.open.set(pause.id, entry);
    announce(pause, { isListed: true });
    this.show();
    this.hooks.send('paused', { pauseId: pause.id });
    try {
      const verdict = await this.firstAccepted(entry, call);
      if (verdict.resolution.remember) this.remember(keyOf(pause), verdict);
      this.hooks.send('resumed', { pauseId: pause.id });
      this.complaint = undefined;
      return verdict;
    } finally {
      this.open.delete(pause.id);
      withdraw(pause);
      this.show();
    }
  }

  private async firstAccepted({ pause, answers }: OpenPause, call: PausedCall): Promise<Acceptance> {
    const expiresAtMs =
      'expiresAt' in pause && pause.expiresAt ? Date.parse(pause.expiresAt) : Number.POSITIVE_INFINITY;
    const hasAnswer = (): boolean => answers.length > 0;
    for (;;) {
      // There is a timer even with no expiry, since its summary is what shows the wait on the UI's timeline.
      while (!hasAnswer() && Date.now() < expiresAtMs) {
        await condition(hasAnswer, Math.min(expiresAtMs - Date.now(), WAIT_SLICE_MS), { summary: labelPause(pause) });
      }
      // After an outage, an answer and the expiry arrive together. `checkAnswer` finds out which came first.
      const answer = answers.shift();
      const verdict = answer
        ? await judge(pause, call, answer)
        : record(expiry(pause, pause.callId, new Date().toJSON()));
      if (verdict.accepted) return verdict;
      if (pause.kind === 'sign_in' && !verdict.answerId) continue;
      this.complain(`An answer to ${pause.id} was rejected: ${verdict.reason}`);
    }
  }

  /** Only the ids are looked at here. Judging the rest in an activity lets its rules change with no effect on replay. */
  private receive(signal: AnswerSignal, ordinal: number, payload: unknown): void {
    const fields = isObject(payload) ? payload : {};
    const entry = typeof fields.id === 'string' ? this.open.get(fields.id) : undefined;
    const [answerId, rootId] = [answerIdOf(fields), this.progress.scope.lineage?.rootId];
    if (!entry) this.complain(`An "${signal}" signal was ignored, because its "id" names no open pause.`);
    else if (rootId === undefined) entry.answers.push({ signal, ordinal, answerId });
    else {
      const reason = `This run is a sub-agent’s. Answer on its root, "${idOf(rootId)}".`;
      record({ pauseId: entry.pause.id, answerId, accepted: false, reason });
    }
  }

  /** The choice also answers the tool's pauses that are open now. `authorize` still judges it for each call. */
  private remember(key: string, { resolution: { outcome, by, reason }, at }: Acceptance): void {
    const choice: Choice = { approved: outcome === 'approved', by, reason, at };
    this.remembered.set(key, choice);
    for (const { pause, answers } of this.open.values()) {
      if (pause.kind === 'approval' && keyOf(pause) === key) answers.push(choice);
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

/** Two agents can each have a tool of one name. */
function keyOf({ tool, via }: Pause): string {
  return via ? `${tool}@${via.agent}` : tool;
}

async function judge({ input, ...pause }: Pause, paused: PausedCall, answer: Answer): Promise<Verdict> {
  try {
    return await checkAnswer({ ...paused, call: { ...paused.call, input }, pause, answer });
  } catch (error) {
    throwIfCancelled();
    if (!(error instanceof ActivityFailure)) throw error;
    const answerId = 'signal' in answer ? answer.answerId : undefined;
    const reason = `The answer could not be checked, so send it again. ${describeFailure(error).message}`;
    return record({ pauseId: pause.id, answerId, accepted: false, reason });
  }
}

/** Publishes a verdict that the workflow reached itself. */
function record(verdict: Verdict): Verdict {
  publish({ type: 'judged', verdict });
  return verdict;
}
