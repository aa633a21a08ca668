import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/workflow';
import { cannotDecrypt } from '../errors/decryption.js';
import { explainNoKeys } from '../errors/temporal.js';

/**
 * Anyone can send a signal in an encoding that we cannot read. By default that fails every workflow task from then
 * on. Read as nothing, it is ignored like any other malformed answer.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload(payload);
    } catch (error) {
      // A worker with keys can read this one, so the task must fail and be left to it.
      const fault = explainNoKeys(error);
      if (cannotDecrypt(fault)) throw fault;
      return undefined as T;
    }
  },
};
