import { isObject } from '../json/values.js';
import { aText, type Rule } from '../options/rules.js';
import { fits } from '../text/fit.js';
import { MAX_REMEMBERED_TURNS, MAX_STEERING_BYTES } from './bounds.js';
import { findResumeFault, type ResumeOptions, type TurnRequest } from './start.js';

/** The signals that a run takes beside answers, with what Temporal's UI says of each. */
export const BACKLOG_SIGNALS = {
  message: 'Adds a turn to a conversation: { "id", "input" }, with any options of a run.',
  steer: 'Gives the model a message at its next step: { "text" }, and an "id" if it may be sent twice.',
  resume: 'Goes on with a conversation’s latest turn, which has stopped: { "turn" }, and any "limits" or "model".',
  cancelTurn: 'Cancels a conversation’s turn: { "turn" }, or {} for the one under way.',
  close: 'Ends a conversation once its turns have.',
} as const;
export type BacklogSignal = keyof typeof BACKLOG_SIGNALS;

export const aMessageId: Rule = aText(128);

export const aSteering: Rule = {
  expected: `text of at most ${MAX_STEERING_BYTES} bytes, and not blank`,
  accepts: (value) => typeof value === 'string' && value.trim() !== '' && fits(value, MAX_STEERING_BYTES),
};

/** What has arrived, and waits for the model. Records name it by its `key`, as its content is already in history. */
type QueuedMessage = QueuedTurn | QueuedSteering;

export interface QueuedTurn {
  kind: 'turn';
  key: string;
  turn: string;
  /** The request as it was sent. It is checked when its turn comes. */
  request?: TurnRequest;
  /** A turn that has stopped and is to go on has these options in place of a request. */
  resume?: ResumeOptions;
  isCancelled?: boolean;
}

export interface QueuedSteering {
  kind: 'steering';
  key: string;
  /** The turn that the steering is meant for, if it names one. */
  turn?: string;
  text: string;
}

export interface CarriedBacklog {
  /** The messages that wait. Histories hold them under this name. */
  letters: QueuedMessage[];
  /** The fingerprints of the turns, and other signals with an id, that arrived in each execution, one after another. */
  seen: [segment: number, fingerprints: string][];
  /** The newest turn. A plain run has none. */
  latest?: string;
  isClosed?: boolean;
}

const FINGERPRINT = /.{13}/g;

/** What has been sent to a run. The workflow and the readers of its history give it the same signals, so they agree. */
export class Backlog {
  queue: QueuedMessage[];
  latest?: string;
  isClosed: boolean;
  private readonly seen = new Map<string, number>();
  private received = 0;

  constructor(
    private readonly segment: number,
    carried: CarriedBacklog,
  ) {
    this.queue = [...carried.letters];
    this.latest = carried.latest;
    this.isClosed = carried.isClosed ?? false;
    for (const [from, all] of carried.seen) for (const each of all.match(FINGERPRINT) ?? []) this.seen.set(each, from);
  }

  /** The backlog of a run's first execution. A conversation starts with its first turn. */
  static open(turn: string | undefined): Backlog {
    return new Backlog(0, { letters: [], seen: turn === undefined ? [] : [[0, fingerprint(turn)]], latest: turn });
  }

  get isConversation(): boolean {
    return this.latest !== undefined;
  }

  get turns(): QueuedTurn[] {
    return this.queue.filter((queued) => queued.kind === 'turn');
  }

  /** The execution in which a turn's message arrived, if it has. */
  segmentOf(turn: string): number | undefined {
    return this.seen.get(fingerprint(turn));
  }

  /** Whether a signal with this id has been taken in before. */
  hasHad(signal: 'steer' | 'resume', id: string): boolean {
    return this.seen.has(fingerprint(`${signal}\n${id}`));
  }

  /** Anyone can send a signal, so one that makes no sense changes nothing. */
  receive(signal: BacklogSignal, payload: unknown): void {
    const key = `${this.segment}.${this.received++}`;
    // Other languages send null for a field that is not set.
    const given = Object.entries(isObject(payload) ? payload : {}).filter(([, value]) => value !== null);
    const { id: named, receipt: _, ...fields } = Object.fromEntries(given);
    const id = named ?? key;
    const turn = typeof fields.turn === 'string' ? fields.turn : undefined;
    if (signal === 'steer' && aSteering.accepts(fields.text)) {
      if (this.isNew(signal, named)) this.queue.push({ kind: 'steering', key, turn, text: String(fields.text) });
    } else if (signal === 'resume' && turn !== undefined && turn === this.latest && this.turns.length === 0) {
      const resume = { limits: fields.limits, model: fields.model } as ResumeOptions;
      if (!findResumeFault(resume) && this.isNew(signal, named)) this.queue.push({ kind: 'turn', key, turn, resume });
    } else if (signal === 'message' && aMessageId.accepts(id)) {
      this.addTurn({ kind: 'turn', key, turn: String(id), request: fields as unknown as TurnRequest });
    } else if (signal === 'close') {
      this.isClosed = this.isConversation;
    }
  }

  take(key: string): QueuedMessage | undefined {
    const at = this.queue.findIndex((queued) => queued.key === key);
    return at < 0 ? undefined : this.queue.splice(at, 1)[0];
  }

  /** Discards what was meant for a turn that will not read it. */
  forget(turn: string): void {
    this.queue = this.queue.filter((queued) => queued.turn !== turn);
  }

  carry(): CarriedBacklog {
    const seen = new Map<number, string>();
    for (const [each, from] of [...this.seen].slice(-MAX_REMEMBERED_TURNS))
      seen.set(from, (seen.get(from) ?? '') + each);
    return { letters: this.queue, seen: [...seen], latest: this.latest, isClosed: this.isClosed };
  }

  /** Whether a signal's id is new, which it is only this once. A signal with no id is always new. */
  private isNew(signal: 'steer' | 'resume', id: unknown): boolean {
    if (typeof id !== 'string') return true;
    if (this.hasHad(signal, id)) return false;
    this.seen.set(fingerprint(`${signal}\n${id}`), this.segment);
    return true;
  }

  private addTurn(queued: QueuedTurn): void {
    if (!this.isConversation || this.isClosed || this.segmentOf(queued.turn) !== undefined) return;
    this.seen.set(fingerprint(queued.turn), this.segment);
    this.latest = queued.turn;
    this.queue.push(queued);
  }
}

/** 64-bit FNV-1a, since a workflow has no `crypto`. */
function fingerprint(id: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(id)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36).padStart(13, '0');
}
