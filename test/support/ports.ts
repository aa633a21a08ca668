import { randomInt } from 'node:crypto';
import getPort, { portNumbers } from 'get-port';

/** A port that stays free. It is below those that the system hands out, which another test's server could be given. */
export function freePort(): Promise<number> {
  return getPort({ port: portNumbers(randomInt(20_000, 30_000), 31_000) });
}
