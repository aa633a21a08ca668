import { expect, test } from 'vitest';
import { afterFailure, FallbackChain, nextToAsk } from '../../src/models/fallback.js';
import { ModelError } from '../../src/models/model.js';
import { scriptedModel } from '../../src/testing/index.js';

const NOW = 1e12;
const MINUTE = 60_000;
const down = (details = {}) => new ModelError('model_unavailable', 'Down.', details);
const timeout = down();
const chainOf = (...names: string[]) =>
  FallbackChain.of(
    'agent',
    names.map((name) => ({ ...scriptedModel([], { name }), attempts: undefined })),
  );

/** Fails each request in turn. It gives who was asked and after what wait, and then who would be next. */
function play(chain: FallbackChain, errors: ModelError[], { nowMs = NOW, tookMs = 0 } = {}): string {
  let states = chain.initialStates([], nowMs);
  const turns = [];
  for (const error of [...errors, undefined]) {
    const next = nextToAsk(states, nowMs);
    const waitMs = Math.max((next?.dueAtMs ?? 0) - nowMs, 0);
    turns.push(`${waitMs ? `${waitMs / 1000}s ` : ''}${next?.label[0] ?? 'none'}`);
    if (!error) break;
    nowMs += waitMs + tookMs;
    const failed = afterFailure(next, { error, isTimeout: error === timeout, tookMs, nowMs });
    chain.shareCooldown(failed);
    states = states.map((each) => (each === next ? failed : each));
  }
  return turns.join(', ');
}

const quota = new ModelError('model_quota', 'Spent.');
const askedAt = (chain: FallbackChain, nowMs: number, brought = []) =>
  nextToAsk(chain.initialStates(brought, nowMs), nowMs).label[0];

test.each([
  ['three failures are an outage', Array(3).fill(down()), 'a, 1s a, 2s a, b'],
  ['a short Retry-After is waited for', [down({ retryAfterMs: 10_000 })], 'a, 10s a'],
  ['a long one is not', [down({ retryAfterMs: 11_000 })], 'a, b'],
  ['nor is a second silence', [timeout], 'a, b'],
  ['a spent model is not asked again', [quota, ...Array(4).fill(down())], 'a, b, 1s b, 2s b, 4s b, 8s b'],
  ['when all are spent, none is left', [quota, quota], 'a, b, none'],
  ['when all are down, each backs off', Array(9).fill(down()), 'a, 1s a, 2s a, b, 1s b, 2s b, 1s a, 3s b, 5s a, 3s b'],
  [
    'and each keeps to its Retry-After',
    [down({ retryAfterMs: 90_000 }), down({ retryAfterMs: 20_000 })],
    'a, b, 20s b',
  ],
])('%s', (_, errors, expected) => {
  expect(play(chainOf('a', 'b'), errors)).toBe(expected);
});

test.each([
  ['a minute', quota, 0, MINUTE],
  ['as long as it asks', down({ retryAfterMs: 3 * MINUTE }), 0, 3 * MINUTE],
  ['five times as long as it took to fail', timeout, 5 * MINUTE, 30 * MINUTE],
])('a model cools down for %s, and then one request at a time tries it', (_, error, tookMs, untilMs) => {
  const chain = chainOf('a', 'b');
  play(chain, [error], { tookMs });
  expect([untilMs - 1, untilMs, untilMs].map((ms) => askedAt(chain, NOW + ms))).toEqual(['b', 'a', 'b']);
  chain.endCooldown(chain.candidates[0]);
  expect(askedAt(chain, NOW + untilMs)).toBe('a');
});

test.each([
  [2, 'a, b'],
  [20, 'a, 1s a'],
])('%i minutes after an outage, one failure gives: %s', (minutes, expected) => {
  const chain = chainOf('a', 'b');
  play(chain, [quota]);
  expect(play(chain, [down()], { nowMs: NOW + minutes * MINUTE })).toBe(expected);
});

test('the attempts of a list are those of its models together', () => {
  const models = [2, 5].map((attempts) => scriptedModel([], { attempts }));
  expect([FallbackChain.of('agent', models), chainOf('a'), chainOf('a', 'b')].map(({ attempts }) => attempts)).toEqual([
    7,
    undefined,
    72,
  ]);
});
