import { existsSync } from 'node:fs';
import { openBackend } from '../client/connection.js';
import { collectGarbage } from '../client/garbage.js';
import { resolveSettings } from '../client/settings.js';
import { PawlError } from '../core/errors.js';
import { DEFAULT_CONFIG, loadConfig } from './config.js';

export interface GcOptions {
  config?: string;
  minAgeHours: number;
  dryRun?: boolean;
  force?: boolean;
}

/** `pawl gc` */
export async function gc({ config, minAgeHours, dryRun = false, force = false }: GcOptions): Promise<void> {
  if (!(minAgeHours >= 0)) throw new PawlError('invalid_argument', '--min-age-hours must be a number, 0 or more.');
  const file = config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  const backend = await openBackend(resolveSettings(file ? await loadConfig(file) : {}));
  try {
    const { removed, bytes, kept } = await collectGarbage(backend, {
      minAgeMs: minAgeHours * 3_600_000,
      dryRun,
      force,
    });
    const what = `${removed} ${removed === 1 ? 'entry' : 'entries'} (${(bytes / 1e6).toFixed(1)} MB) from ${backend.store?.location}`;
    console.log(dryRun ? `Would remove ${what}, and keep ${kept}.` : `Removed ${what}, and kept ${kept}.`);
  } finally {
    await backend.client.connection.close();
  }
}
