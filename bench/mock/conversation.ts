import assert from 'node:assert/strict';
import { FENCE, fromKey, type Mark, RESULT_BYTES } from '../workload.js';

const QUOTE = 0x22;

export type Found = Mark & { offset: number };

/** Parsing megabytes of JSON at every step would take a core from the contender, so this only scans the bytes. */
export function findMarks(body: Buffer): Found[] {
  const marks: Found[] = [];
  for (let offset = body.indexOf(FENCE); offset >= 0; ) {
    const end = body.indexOf(FENCE, offset + FENCE.length);
    if (end < 0) break;
    marks.push({ ...fromKey(body.toString('latin1', offset + FENCE.length, end)), offset });
    offset = body.indexOf(FENCE, end + FENCE.length);
  }
  return marks;
}

/** Throws unless the request holds every result since its prompt or latest summary: whole, once and in order. */
export function checkResults(body: Buffer, marks: Found[]): void {
  const base = marks.findLast(({ call }) => call === undefined);
  assert(base, 'The request has neither a prompt nor a summary.');
  const results = marks.filter(({ call }) => call !== undefined);
  results.forEach(({ run, step, call, offset }, index) => {
    const isInPlace = step === base.step + 1 + Math.floor(index / base.calls) && call === index % base.calls;
    if (run !== base.run || !isInPlace) assert.fail(`Result ${call} of step ${step} is out of place.`);
    if (body[offset + RESULT_BYTES] !== QUOTE) assert.fail(`Result ${call} of step ${step} is not whole.`);
  });
  assert(results.length % base.calls === 0, 'The last step lacks a result.');
}
