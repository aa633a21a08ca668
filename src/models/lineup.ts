import { MAX_ATTEMPTS } from '../core/bounds.js';
import type { Rest } from '../core/messages.js';
import type { Model } from './model.js';
import { nextOf, REST_MS, type Standing } from './standings.js';

export interface Member {
  model: Model;
  /** How many of the agent's models before it have the same name. */
  namesakes: number;
  label: string;
}

/** As many as fit in a request's 30 minutes. */
const DEFAULT_ATTEMPTS = 36;
/** For this long after its rest, a model's first failure is taken for the same outage. */
const DOUBT_MS = 10 * 60_000;

/** The models that may answer a run, in order of preference, and what this worker has seen of their outages. */
export class Lineup {
  private constructor(
    readonly members: readonly [Member, ...Member[]],
    /** When each model's rest ends, by label. */
    private readonly rests: Map<string, number>,
  ) {}

  static of(models: readonly [Model, ...Model[]]): Lineup {
    const members = models.map((model, at): Member => {
      const namesakes = models.slice(0, at).filter(({ name }) => name === model.name).length;
      return { model, namesakes, label: `${model.name}#${namesakes}` };
    });
    return new Lineup(members as [Member, ...Member[]], new Map());
  }

  /** Only the models of this name. There are several if one model is reached through several providers. */
  named(name: string): Lineup | undefined {
    const [first, ...others] = this.members.filter(({ model }) => model.name === name);
    return first && new Lineup([first, ...others], this.rests);
  }

  get name(): string {
    return this.members[0].model.name;
  }

  /** A run keeps to the first model's context, and is compacted for a smaller one only when it falls back. */
  get contextTokens(): number | undefined {
    return this.members[0].model.contextTokens;
  }

  /** How many times one request may be tried, on all the models together. */
  get attempts(): number | undefined {
    if (this.members.length === 1) return this.members[0].model.attempts;
    const total = this.members.reduce((sum, { model }) => sum + (model.attempts ?? DEFAULT_ATTEMPTS), 0);
    return Math.min(total, MAX_ATTEMPTS);
  }

  /** The standings for a new request, from this worker's rests and those that the run has brought from others. */
  open(brought: readonly Rest[], nowMs: number): Standing[] {
    const standings = this.members.map(({ label }): Standing => {
      const untilMs = Math.max(this.rests.get(label) ?? 0, brought.find((rest) => rest.label === label)?.untilMs ?? 0);
      return { label, failures: 0, dueAtMs: 0, ...(untilMs > nowMs - DOUBT_MS && { restsUntilMs: untilMs }) };
    });
    // One request finds out whether a model is back. The worker's other runs keep off it meanwhile.
    const next = nextOf(standings, nowMs);
    if (next?.restsUntilMs !== undefined && next.restsUntilMs <= nowMs) this.rests.set(next.label, nowMs + REST_MS);
    return standings;
  }

  /** Lets the worker's other runs know of a rest, if the standing has one. */
  keepRest({ label, restsUntilMs }: Standing): void {
    if (restsUntilMs !== undefined) this.rests.set(label, restsUntilMs);
  }

  /** Any answer shows that a provider is up, even a refusal. */
  endRest({ label }: Member): void {
    this.rests.delete(label);
  }
}
