import { ActivityFailure, condition, defineSignal, log, setCurrentDetails, setHandler } from '@temporalio/workflow';
import { type AnsweredMove, expiry, type Verdict } from '../core/calls.js';
import { isObject } from '../core/json.js';
import { type AnswerSignal, answerIdOf, type Pause, SIGNAL_FOR } from '../core/pause.js';
import type { Answer, CheckAnswerInput, Choice, Progress } from '../core/protocol.js';
import { checkAnswer, describeFailure, throwIfCancelled } from './activities.js';
import { describeRun, labelPause } from './details.js';
import type { Hooks } from './hooks.js';
import { announce, markWaiting, publish, withdraw } from './records.js';

type PausedCall = Omit<CheckAnswerInput, 'pause' | 'answer'>;
type Acceptance = Verdict & { accepted: true };

/** The server keeps a cancelled timer's task until it is due, so a long wait is made of several. */
const MAX_TIMER_MS = 30 * 24 * 3_600_000;

interface OpenPause {
  pause: Pause;
  /** Answers that have yet to be judged, oldest first. */
  answers: Answer[];
}

/** Holds calls until someone answers for them. The first answer that is accepted wins. */
export class Pauses {
  private readonly open = new Map<string, OpenPause>();
  /** Choices to apply to a tool's other calls, by tool name. */
  readonly remembered: Map<string, Choice>;
  /** Why the latest answer had no effect. Someone who signals from Temporal's UI or CLI has no other way to learn. */
  private complaint?: string;

  constructor(
    private readonly hooks: Hooks,
    private readonly progress: Progress,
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

  get anyOpen(): boolean {
    return this.open.size > 0;
  }

  /** Waits for a pause's answer, and gives the call's next move. */
  async wait(pause: Pause, call: PausedCall): Promise<AnsweredMove> {
    const choice = pause.kind === 'approval' ? this.remembered.get(pause.tool) : undefined;
    const standing = choice && (await judge(pause, call, choice));
    if (standing?.accepted) return standing.move;
    throwIfCancelled();

    // A sign-in that ended just before this pause opened could not signal it, so it begins with a look for the token.
    const answers: Answer[] = pause.kind === 'sign_in' ? [{ approved: true, at: new Date().toJSON() }] : [];
    const entry: OpenPause = { pause, answers };
    this.open.set(pause.id, entry);
    announce(pause);
    this.show();
    this.hooks.send('paused', { pauseId: pause.id });
    try {
      const verdict = await this.firstAccepted(entry, call);
      if (verdict.resolution.remember) this.remember(pause.tool, verdict);
      this.hooks.send('resumed', { pauseId: pause.id });
      this.complaint = undefined;
      return verdict.move;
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
        await condition(hasAnswer, Math.min(expiresAtMs - Date.now(), MAX_TIMER_MS), { summary: labelPause(pause) });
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
    if (entry) entry.answers.push({ signal, ordinal, answerId: answerIdOf(fields) });
    else this.complain(`An "${signal}" signal was ignored, because its "id" names no open pause.`);
  }

  /** The choice also answers the tool's pauses that are open now. `authorize` still judges it for each call. */
  private remember(tool: string, { resolution: { outcome, by, reason }, at }: Acceptance): void {
    const choice: Choice = { approved: outcome === 'approved', by, reason, at };
    this.remembered.set(tool, choice);
    for (const { pause, answers } of this.open.values()) {
      if (pause.kind === 'approval' && pause.tool === tool) answers.push(choice);
    }
  }

  private complain(complaint: string): void {
    log.info(complaint);
    this.complaint = complaint;
    this.show();
  }

  /** Brings what Temporal's UI says of the run up to date. */
  show(): void {
    markWaiting(this.anyOpen);
    const pauses = [...this.open.values()].map(({ pause }) => pause);
    setCurrentDetails(describeRun(this.progress, pauses, this.complaint));
  }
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
