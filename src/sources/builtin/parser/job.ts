/** The messages between the worker and a parser process. */

/** What the worker sends to a parser. */
export interface Job {
  bytes: Uint8Array;
  /** The format that the document's name or server claims. */
  claimed: 'text' | 'html' | 'pdf' | 'office';
  charset?: string;
  maxMemoryBytes: number;
}

export interface Extract {
  text: string;
  /** Tells the model that the text is incomplete, and why. */
  note?: string;
  /** The part of `note` which says that the encoding was guessed. */
  encodingNote?: string;
}

export interface Parsed extends Extract {
  /** A digest of the text. The bytes would not serve, as a page's markup may differ on every request. */
  digest: string;
}

/** What a parser sends back. `reason` completes "Cannot read the file: …". */
export type Report =
  | { kind: 'parsed'; parsed: Parsed }
  | { kind: 'refused'; reason: string }
  | { kind: 'out_of_memory' }
  | { kind: 'failed'; message: string };
