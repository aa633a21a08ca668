import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const TICK_MS = 15_000;

const relative = new Intl.RelativeTimeFormat('en');
const full = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const dayAndClock = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function Age({ at }: { at: string }): VNode {
  const ageMs = useNow() - Date.parse(at);
  return <Time at={at} text={ageMs < MINUTE_MS ? 'just now' : describe(-ageMs)} />;
}

export function Expiry({ at }: { at: string }): VNode {
  const leftMs = Date.parse(at) - useNow();
  return (
    <span class={leftMs < HOUR_MS ? 'urgent' : undefined}>
      <Time at={at} text={leftMs < MINUTE_MS ? 'in under a minute' : describe(leftMs)} />
    </span>
  );
}

export function Clock({ at }: { at: string }): VNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return <Time at={at} text={(isToday ? clock : dayAndClock).format(date)} />;
}

function Time({ at, text }: { at: string; text: string }): VNode {
  return (
    <time dateTime={at} title={full.format(new Date(at))}>
      {text}
    </time>
  );
}

/** The time is rounded towards zero, so an expiry is never said to be later than it is. */
function describe(fromNowMs: number): string {
  if (Math.abs(fromNowMs) < 2 * HOUR_MS) return relative.format(Math.trunc(fromNowMs / MINUTE_MS), 'minute');
  if (Math.abs(fromNowMs) < 2 * DAY_MS) return relative.format(Math.trunc(fromNowMs / HOUR_MS), 'hour');
  return relative.format(Math.trunc(fromNowMs / DAY_MS), 'day');
}

function useNow(): number {
  const [nowMs, setNowMs] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return nowMs;
}
