const MAX_RETRY_AFTER_MS = 60 * 60_000;

/** How long a response asks its client to wait, up to an hour. */
export function retryAfterMs(headers: { get(name: string): string | null } | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const readings = [Number(headers?.get('retry-after-ms')), Number(after) * 1000, Date.parse(after) - Date.now()];
  const wait = readings.find((ms) => ms > 0);
  return wait && Math.ceil(Math.min(wait, MAX_RETRY_AFTER_MS));
}
