import { createHash } from 'node:crypto';
import type { NativeReply, ToolSpec } from '../core/messages.js';
import { messageOf, PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { errorIn, Failure, isError } from '../models/failure.js';
import type { Format, FormatContext, ParsedReply } from '../models/formats/format.js';
import type { RequestedCall } from '../models/model.js';
import { withoutReasoning } from '../models/reasoning.js';
import { preview } from '../text/fit.js';
import { contextOf, formatOf, PROVIDERS } from './providers.js';
import type { Provider } from './shapes.js';

/** A reply in which each call has an id of its own. */
export interface Reply extends Pick<ParsedReply, 'text' | 'stop'> {
  native?: NativeReply;
  calls: (RequestedCall & { id: string })[];
}

/** Reads a whole response, or the list of a stream's events. Whatever it is given, it throws only a `PawlError`. */
export function readReply(response: unknown, provider: Provider, tools: readonly ToolSpec[]): Reply {
  const format = formatOf(provider);
  const subject = `This response cannot be read as "${provider}"`;
  const refusal = (fault: string, options?: ErrorOptions): Error =>
    new PawlError('invalid_argument', `${subject}, because ${fault}.`, options);
  const fault = findFault(response, format);
  if (fault !== undefined) throw refusal(fault);
  try {
    const events = Array.isArray(response) ? response : format.toEvents(response as Record<string, unknown>);
    return read(events, provider, { ...contextOf(tools), isWhole: !Array.isArray(response) });
  } catch (cause) {
    if (cause instanceof Failure) throw refusal(`${cause.message}. Send the request again`, { cause });
    throw refusal(`it is malformed: ${messageOf(cause)}`, { cause });
  }
}

function read(events: object[], provider: Provider, context: FormatContext): Reply {
  const format = formatOf(provider);
  const reader = format.reader(context);
  // Readers build on the events that they are given.
  for (const event of events) reader.take(structuredClone(event));
  if (!reader.ended) throw new Failure('model_unavailable', 'its stream ended before the reply did');
  const { text, calls: requested, stop, native } = withoutReasoning(reader.finish());
  const sentIds = native ? format.callIdsIn(native) : [];
  let digest: string | undefined;
  const calls = requested.map((call, position) => {
    if (typeof call.name !== 'string') throw new TypeError('the name of a call is not a string');
    const sent = sentIds[position];
    if (typeof sent === 'string' && sent !== '' && sentIds.indexOf(sent) === position) return { ...call, id: sent };
    // Reading one response twice must give the same ids, so they are not random.
    digest ??= createHash('sha256').update(JSON.stringify(events)).digest('hex').slice(0, 12);
    return { ...call, id: `call_${digest}_${position}` };
  });
  return { text, calls, stop, native: native ? { author: provider, data: native } : undefined };
}

function findFault(response: unknown, format: Format): string | undefined {
  const failed = [response].flat().find(isError);
  if (failed) return `it reports an error: ${preview(messageOf(errorIn(failed)), 500)}`;
  if (fits(response, format)) {
    const parts = [response].flat().filter(isObject);
    return parts.map((part) => format.findFault?.(part)).find((fault) => fault !== undefined);
  }
  const others = Object.entries(PROVIDERS).filter(([, other]) => fits(response, other.format));
  if (others.length > 0)
    return `it has another provider’s shape. Use ${others.map(([name]) => `"${name}"`).join(' or ')}`;
  return 'it does not have that shape. Pass the whole response, awaited, or a list of all the events of its stream';
}

function fits(response: unknown, { isWhole, isEvent }: Format): boolean {
  if (Array.isArray(response)) return response.every(isObject) && response.some(isEvent);
  return isObject(response) && isWhole(response);
}
