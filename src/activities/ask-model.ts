import { ApplicationFailure, activityInfo, cancellationSignal, heartbeat, log } from '@temporalio/activity';
import type { Rest, WindowMessage } from '../core/messages.js';
import { addUsage, NO_USAGE, type Usage, withCost } from '../core/usage.js';
import { estimateTokens } from '../core/window.js';
import type { Lineup, Member } from '../models/lineup.js';
import type { Model, ModelReply, ModelRequest, OnText } from '../models/model.js';
import { ModelError } from '../models/model.js';
import { afterFailure, isProviderDown, nextOf, type Standing } from '../models/standings.js';
import type { LiveText } from '../protocol/activities.js';
import { confirmIfOld } from './still-wanted.js';
import { throwIfInterrupted } from './user-code.js';

const RETRY_WINDOW_MS = 30 * 60_000;
/** The window may have passed while no worker ran, so it alone does not end the retries. */
const MIN_ATTEMPTS = 5;

/** A failed attempt's last heartbeat, which Temporal hands to the next. To readers of live text, it adds nothing. */
type Handover = LiveText & {
  standings: Standing[];
  /** What the failed attempts have used. */
  lost?: Usage;
};

/** A reply whose `usage` also counts the attempts that failed before it. If it does, `sentTokens` is its own input. */
export type CountedReply = ModelReply & { sentTokens?: number };

/**
 * One attempt of an activity that asks a model. It keeps to one model, so falling back is one of Temporal's retries:
 * it counts towards their bound, and takes back live text as any other does.
 */
export class ModelAttempt {
  private readonly standings: Standing[];
  private readonly standing: Standing;
  private readonly member: Member;
  private lost = lastHandover().lost;

  /** `messages` is the run's window, whose latest reply says which models were resting. */
  constructor(
    private readonly lineup: Lineup,
    messages: readonly WindowMessage[],
  ) {
    const nowMs = Date.now();
    const brought = messages.findLast((message) => message.role === 'assistant')?.rests ?? [];
    this.standings = handedOver(lineup) ?? lineup.open(brought, nowMs);
    const standing = nextOf(this.standings, nowMs);
    const member = lineup.members.find(({ label }) => label === standing?.label);
    if (!standing || !member) throw new Error('An attempt was made with no model left to ask.');
    this.standing = standing;
    this.member = member;
  }

  get model(): Model {
    return this.member.model;
  }

  /** The model's context, if that is smaller than the one that the workflow keeps the window within. */
  get narrowerContextTokens(): number | undefined {
    const { contextTokens = Infinity } = this.model;
    return contextTokens < (this.lineup.contextTokens ?? Infinity) ? contextTokens : undefined;
  }

  /** The other models that are resting, for the run to take to its next step, which may be on another worker. */
  get rests(): Rest[] | undefined {
    const rests = this.standings.flatMap(({ label, restsUntilMs: untilMs = 0 }) =>
      label !== this.member.label && untilMs > Date.now() ? [{ label, untilMs }] : [],
    );
    return rests.length > 0 ? rests : undefined;
  }

  /** Makes one request, and tells Temporal whether and when to try again if it fails. */
  async ask(request: ModelRequest, onText?: OnText): Promise<CountedReply> {
    const { model, namesakes } = this.member;
    const startedAtMs = Date.now();
    try {
      await confirmIfOld();
      this.checkFit(request);
      const reply = await model.reply({ ...request, namesakes }, { signal: cancellationSignal(), onText });
      this.lineup.endRest(this.member);
      const usage = withCost(reply.usage, model.prices);
      if (!this.lost) return { ...reply, usage };
      return { ...reply, usage: addUsage(usage, this.lost), sentTokens: usage.inputTokens };
    } catch (error) {
      throwIfInterrupted();
      if (!(error instanceof ModelError)) throw error;
      if (error.usage) this.lost = addUsage(this.lost ?? NO_USAGE, withCost(error.usage, model.prices));
      if (!isProviderDown(error)) this.lineup.endRest(this.member);
      if (this.isFinal(error, request)) throw ApplicationFailure.nonRetryable(error.message, error.code);
      throw this.handOver(error, Date.now() - startedAtMs);
    }
  }

  /** Some servers cut a prompt that is too long, and say nothing. A request for a summary is made to fit. */
  private checkFit({ instructions, tools, messages, step }: ModelRequest): void {
    const limit = this.narrowerContextTokens;
    if (limit === undefined || step === undefined) return;
    const tokens = estimateTokens({ preamble: { instructions, tools }, messages });
    if (tokens <= limit) return;
    throw new ModelError(
      'context_overflow',
      `Model "${this.model.name}" has "contextTokens" of ${limit}, and the request takes about ${tokens}. ` +
        'Fall back on a model with a larger context window.',
    );
  }

  /**
   * Whether no other model is to be asked. A fallback that cannot serve the request is passed over, since the run would
   * have waited for the first model without it. If compaction would help, the workflow is left to do that.
   */
  private isFinal(error: ModelError, { instructions, tools, messages, step }: ModelRequest): boolean {
    if (isProviderDown(error)) return false;
    if (this.member === this.lineup.members[0]) return true;
    if (error.code !== 'context_overflow') return false;
    const hasRoom = estimateTokens({ preamble: { instructions, tools } }) < (this.model.contextTokens ?? Infinity);
    return step === undefined || (hasRoom && messages.some(({ role }) => role === 'assistant'));
  }

  private handOver(error: ModelError, tookMs: number): ApplicationFailure {
    const nowMs = Date.now();
    const failed = afterFailure(this.standing, { error, attempts: this.model.attempts, tookMs, nowMs });
    if (isProviderDown(error)) this.lineup.keepRest(failed);
    const standings = this.standings.map((each) => (each === this.standing ? failed : each));
    const next = nextOf(standings, nowMs);
    // A delay of zero would mean Temporal's own backoff, which has grown with the other models' failures.
    const nextRetryDelay = Math.max((next?.dueAtMs ?? 0) - nowMs, 1);
    if (!next || isOutOfTime(nextRetryDelay)) {
      return ApplicationFailure.nonRetryable([error.message, ...this.describeOthers()].join(' '), error.code);
    }
    if (next !== failed)
      log.warn('Falling back', { model: this.model.name, errorType: error.code, next: this.nameOf(next) });
    heartbeat({ attempt: activityInfo().attempt, offset: 0, text: '', standings, lost: this.lost } satisfies Handover);
    return ApplicationFailure.create({ message: error.message, type: error.code, nextRetryDelay });
  }

  private describeOthers(): string[] {
    const others = this.standings.filter((each) => each !== this.standing && each.code);
    return others.map((each) => `Model "${this.nameOf(each)}" had failed with ${each.code}.`);
  }

  private nameOf(standing: Standing): string | undefined {
    return this.lineup.members[this.standings.indexOf(standing)]?.model.name;
  }
}

function lastHandover(): Partial<Handover> {
  return (activityInfo().heartbeatDetails ?? {}) as Partial<Handover>;
}

/** There are none if the last attempt's worker died, and they are void if a deploy has changed the models. */
function handedOver({ members }: Lineup): Standing[] | undefined {
  const { standings } = lastHandover();
  const fits = standings?.length === members.length && members.every(({ label }, at) => label === standings[at]?.label);
  return fits ? standings : undefined;
}

/** Slow failures and a provider's own delays would otherwise stretch the retries far past the window. */
function isOutOfTime(delayMs: number): boolean {
  const { attempt, scheduledTimestampMs } = activityInfo();
  const spentMs = attempt < MIN_ATTEMPTS ? 0 : Date.now() - scheduledTimestampMs;
  return spentMs + delayMs > RETRY_WINDOW_MS;
}
