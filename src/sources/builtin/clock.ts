import { jsonSchema } from '../../core/public.js';
import { type Tool, ToolError, tool } from '../../tools/public.js';
import { type BuiltInOptions, policyOptions } from '../options.js';

/** What the model asks of the clock. */
export interface ClockInput {
  timeZone?: string;
}

/** What the clock gives. `time` is in ISO 8601, with the zone's offset. */
export interface Time {
  time: string;
  weekday: string;
  timeZone: string;
}

export type ClockOptions<Deps = unknown, Context = unknown> = BuiltInOptions<ClockInput, Deps, Context, Time>;

const ADVICE = 'Use an IANA name, such as "Europe/Paris", "America/New_York" or "UTC"';

/** A tool that tells the worker's time, in any IANA time zone. */
export function clock<Deps = unknown, Context = unknown>(
  options: ClockOptions<Deps, Context> = {},
): Tool<Deps, Context> {
  return tool({
    name: 'clock',
    effects: 'none',
    description: 'Get the current date, time and weekday.',
    input: jsonSchema<ClockInput>({
      type: 'object',
      properties: {
        timeZone: { type: 'string', maxLength: 64, description: 'An IANA name, such as Europe/Paris. Default: UTC.' },
      },
      // A zone under a misspelt key would otherwise be answered in UTC.
      additionalProperties: false,
    }),
    execute: ({ timeZone }) => tellTime(new Date(), timeZone?.trim() || 'UTC'),
    ...policyOptions('clock()', options),
  });
}

function tellTime(now: Date, timeZone: string): Time {
  const format = formatFor(timeZone);
  const part = Object.fromEntries(format.formatToParts(now).map(({ type, value }) => [type, value]));
  const offset = part.timeZoneName?.replace('GMT', '') || '+00:00';
  const resolved = format.resolvedOptions().timeZone;
  return {
    time: `${part.year}-${part.month}-${part.day}T${part.hour}:${part.minute}:${part.second}${offset}`,
    weekday: part.weekday ?? '',
    // Intl mends the letter case, but it also swaps some names for former ones, such as Kiev for Kyiv.
    timeZone: resolved.toLowerCase() === timeZone.toLowerCase() ? resolved : timeZone,
  };
}

function formatFor(timeZone: string): Intl.DateTimeFormat {
  // Intl accepts abbreviations, but takes BST for Bangladesh and gives EST no summer time.
  if (/^(?!UTC|GMT)[A-Z]{2}T$/i.test(timeZone)) {
    throw new ToolError(`The abbreviation "${timeZone}" does not name one time zone. ${ADVICE}.`);
  }
  try {
    return new Intl.DateTimeFormat('en-US', {
      timeZone,
      timeZoneName: 'longOffset',
      weekday: 'long',
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: '2-digit',
      hourCycle: 'h23',
      minute: '2-digit',
      second: '2-digit',
    });
  } catch (cause) {
    throw new ToolError(`There is no time zone ${JSON.stringify(timeZone)}. ${ADVICE}.`, { cause });
  }
}
