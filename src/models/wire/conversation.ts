import type { Attachment } from '../../core/attachments.js';
import type { JsonObject } from '../../core/json.js';
import type { WindowMessage } from '../../core/messages.js';
import type { Addressee } from './format.js';

/** A message with the ids and names that go on the wire. Only an assistant's `text` can be blank. */
export type WireMessage<Native> =
  | { role: 'user'; text: string; attachments: Attachment[] }
  | WireReply<Native>
  | { role: 'tool'; callId: string; text: string; isError: boolean };

export interface WireReply<Native> {
  role: 'assistant';
  text: string;
  calls: WireCall[];
  /** Present only if the target wrote this reply. It has as many calls as `calls`. */
  native?: Native;
  /** Whether the messages before it have changed since it was written. */
  isMoved: boolean;
}

export interface WireCall {
  id: string;
  name: string;
  input: JsonObject;
}

export interface CallIdRules<Native> {
  /** The provider's id for each call of a native reply. */
  idsIn(native: Native): unknown[];
  /** The ids that the format accepts. */
  usable: RegExp;
}

/** Stands in for a message that has no text, which providers refuse. */
export const EMPTY_TEXT = '(empty)';

/** For the formats that have no flag for a failed call. */
export function labelled({ text, isError }: { text: string; isError: boolean }): string {
  return isError ? `Error: ${text}` : text;
}

export function toDataUrl({ mediaType, data }: Attachment): string {
  return `data:${mediaType};base64,${data}`;
}

/** OpenAI needs a name for a file, and reads its type from that. */
export function toPdfName({ name = 'document' }: Attachment): string {
  return `${name.replace(/\.pdf$/i, '')}.pdf`;
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** Fits a conversation to the wire. Each message depends only on earlier ones, so appending never changes a prefix. */
export function toWire<Native>(
  messages: readonly WindowMessage[],
  { author, names }: Addressee,
  { idsIn, usable }: CallIdRules<Native>,
): WireMessage<Native>[] {
  const taken = new Set<string>();
  const wireIds = new Map<string, string>();
  const isFree = (id: unknown): id is string => typeof id === 'string' && usable.test(id) && !taken.has(id);

  function assignId(ownId: string, providerId: unknown): string {
    let id = isFree(providerId) ? providerId : ownId;
    // Pawl's own ids can repeat too, when the messages of an earlier run are given as input.
    for (let n = taken.size; !isFree(id); n++) id = `pawl_${n}`;
    taken.add(id);
    wireIds.set(ownId, id);
    return id;
  }

  return messages.map((message): WireMessage<Native> => {
    if (message.role === 'assistant') {
      const own = message.native?.author === author ? (message.native.data as Native) : undefined;
      const providerIds = own === undefined ? [] : idsIn(own);
      // A native reply that no longer matches its message would leave a call without a result.
      const native = providerIds.length === message.calls.length ? own : undefined;
      const calls = message.calls.map(({ id, name, input }, index) => ({
        id: assignId(id, providerIds[index]),
        name: names.toWire(name),
        input,
      }));
      return { role: 'assistant', text: message.content, calls, native, isMoved: message.native?.isMoved ?? false };
    }
    const text = isBlank(message.content) ? EMPTY_TEXT : message.content;
    if (message.role === 'user') return { role: 'user', text, attachments: message.attachments ?? [] };
    return { role: 'tool', callId: wireIds.get(message.callId) ?? message.callId, text, isError: message.isError };
  });
}

/** Gives a reply's calls one at a time, to fill in the native parts that stand for them. */
export function inOrder(calls: readonly WireCall[]): () => WireCall {
  let next = 0;
  return (): WireCall => {
    const call = calls[next++];
    if (call === undefined) throw new Error('A native reply has more calls than its message.');
    return call;
  };
}
