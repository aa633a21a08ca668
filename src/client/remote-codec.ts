/** A client's codecs and store, lent to whoever has payloads from Temporal and no keys. */
import type { Payload } from '@temporalio/common';
import { decode, encode } from '@temporalio/common/lib/internal-non-workflow/codec-helpers';
import proto from '@temporalio/proto';
import { messageOf, PawlError } from '../errors/errors.js';
import { resolvePayload } from '../storage/payloads.js';
import type { Backend } from './backend.js';

const { Payloads } = proto.temporal.api.common.v1;

export interface CodecRequest {
  verb: 'encode' | 'decode';
  namespace?: string;
  body: object;
}

/** Takes and gives `{ payloads }`, as JSON with the bytes in base64. Another namespace's payloads come back as they are. */
export async function convertPayloads({ client: { options }, store }: Backend, request: CodecRequest): Promise<object> {
  const { verb, namespace = options.namespace, body } = request;
  const { payloadCodecs } = options.loadedDataConverter;
  let payloads = parsePayloads(body);
  if (namespace !== options.namespace) return body;
  if (verb === 'encode') payloads = await encode(payloadCodecs, payloads);
  else payloads = await decode(payloadCodecs, await Promise.all(payloads.map((each) => resolvePayload(store, each))));
  return Payloads.toObject(Payloads.create({ payloads }), { bytes: String, longs: String, arrays: true });
}

function parsePayloads(body: object): Payload[] {
  try {
    return Payloads.fromObject(body).payloads;
  } catch (cause) {
    throw new PawlError('invalid_argument', `The body must be Temporal's { payloads }: ${messageOf(cause)}.`, {
      cause,
    });
  }
}
