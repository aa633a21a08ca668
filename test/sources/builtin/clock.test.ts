import { afterEach, expect, test, vi } from 'vitest';
import { clock } from '../../../src/sources/builtin/clock.js';
import { call, refusal } from './call.js';

const tool = clock();

afterEach(() => vi.useRealTimers());

test.for([
  ['2025-01-05T00:00:09Z', undefined, '2025-01-05T00:00:09+00:00', 'Sunday', 'UTC'],
  ['2025-01-05T00:00:09Z', '', '2025-01-05T00:00:09+00:00', 'Sunday', 'UTC'],
  ['2025-01-05T00:00:09Z', 'utc', '2025-01-05T00:00:09+00:00', 'Sunday', 'UTC'],
  ['2025-01-01T02:00:00Z', 'america/NEW_YORK', '2024-12-31T21:00:00-05:00', 'Tuesday', 'America/New_York'],
  ['2025-01-05T20:00:00Z', 'Asia/Kathmandu', '2025-01-06T01:45:00+05:45', 'Monday', 'Asia/Kathmandu'],
  ['2025-10-26T00:30:00Z', 'Europe/Paris', '2025-10-26T02:30:00+02:00', 'Sunday', 'Europe/Paris'],
  ['2025-10-26T01:30:00Z', 'Europe/Paris', '2025-10-26T02:30:00+01:00', 'Sunday', 'Europe/Paris'],
])('at %s the clock tells the time in %s', async ([now, asked, time, weekday, timeZone]) => {
  vi.setSystemTime(now);
  expect(await call(tool, asked === undefined ? {} : { timeZone: asked })).toEqual({ time, weekday, timeZone });
});

test.for([
  ['Mars/Olympus', 'There is no time zone "Mars/Olympus". Use an IANA name'],
  ['BST', 'does not name one time zone'],
  ['est', 'does not name one time zone'],
])('the zone %s is refused', async ([timeZone, cause]) => {
  await expect(call(tool, { timeZone })).rejects.toMatchObject(refusal(cause));
});

test('a zone under a misspelt key is not answered in UTC', async () => {
  await expect(call(tool, { timezone: 'Asia/Tokyo' })).rejects.toThrow('timezone');
});
