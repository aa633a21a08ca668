import { openBackend } from '../client/backend.js';
import { collectGarbage } from '../client/garbage.js';
import { resolveSettings } from '../client/settings.js';
import { type ConnectionFlags, findProject } from './connection.js';
import { print } from './terminal.js';

export interface GcFlags extends ConnectionFlags {
  minAgeHours: number;
  dryRun?: boolean;
  force?: boolean;
}

/** `pawl gc` */
export async function gc({ minAgeHours, dryRun = false, force = false, ...flags }: GcFlags): Promise<void> {
  const backend = await openBackend(resolveSettings((await findProject(flags)).connection));
  try {
    const { removed, bytes, kept } = await collectGarbage(backend, {
      minAgeMs: minAgeHours * 3_600_000,
      dryRun,
      force,
    });
    const what = `${removed} ${removed === 1 ? 'entry' : 'entries'} (${(bytes / 1e6).toFixed(1)} MB) from ${backend.store?.location}`;
    await print(dryRun ? `Would remove ${what}, and keep ${kept}.` : `Removed ${what}, and kept ${kept}.`);
  } finally {
    await backend.close();
  }
}
