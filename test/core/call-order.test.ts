import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextToStart } from '../../src/core/call-order.js';

const aName = fc.constantFrom('a', 'b', 'c');
const aCall = fc.record({
  name: aName,
  parallelSafe: fc.boolean(),
  paused: fc.boolean(),
  isStateful: fc.boolean(),
  requires: fc.array(aName, { maxLength: 1 }),
});
const aReply = fc.array(aCall, { maxLength: 14 });

const dependsOn = ({ call, policy }, earlier) =>
  policy.requires.includes(earlier.call.name) || (policy.isStateful && call.name === earlier.call.name);

test('however calls finish and pauses are answered, the rules of order hold and every call runs', () => {
  const property = fc.property(
    aReply,
    fc.integer({ min: 1, max: 8 }),
    fc.infiniteStream(fc.nat()),
    (reply, limit, picks) => {
      const calls = reply.map(({ name, paused, ...policy }) => ({
        call: { name },
        policy,
        move: { kind: paused ? 'pause' : 'run' },
        running: false,
      }));
      while (calls.some(({ move }) => move.kind !== 'done')) {
        for (let next = nextToStart(calls, limit); next; next = nextToStart(calls, limit)) {
          const earlier = calls.slice(0, calls.indexOf(next)).filter(({ move }) => move.kind !== 'done');
          expect(earlier.filter(({ policy }) => !policy.parallelSafe || !next.policy.parallelSafe)).toEqual([]);
          expect(earlier.filter((other) => dependsOn(next, other))).toEqual([]);
          const isFree = (call, at) => !earlier.slice(0, at).some((other) => dependsOn(call, other));
          expect(earlier.filter((call, at) => call.move.kind === 'run' && !call.running && isFree(call, at))).toEqual(
            [],
          );
          next.running = true;
          const running = calls.filter((call) => call.running);
          expect(running.length).toBeLessThanOrEqual(running.every(({ policy }) => policy.parallelSafe) ? limit : 1);
        }
        const movable = calls.filter(({ move, running }) => running || move.kind === 'pause');
        expect(movable).not.toEqual([]);
        const call = movable[picks.next().value % movable.length];
        Object.assign(call, { move: { kind: call.running ? 'done' : 'run' }, running: false });
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
