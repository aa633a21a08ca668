import { constants } from 'node:fs';
import { open, readlink, stat } from 'node:fs/promises';
import { MAX_DOCUMENT_BYTES, MB } from '../bounds.js';
import { cannotRead } from '../parser/faults.js';
import { type Place, whyOffLimits, withoutPath } from './root.js';

const NOT_A_FILE = 'it is a pipe, a socket or a device, and only ordinary files can be read.';

/** Checks that a place is a file, without opening it, and gives a value that changes whenever the file does. */
export async function stampOf({ name, realPath }: Place): Promise<string> {
  const stats = await stat(realPath, { bigint: true }).catch((error: unknown) => {
    throw withoutPath(name, error);
  });
  if (stats.isDirectory()) throw cannotRead(name, 'it is a folder. Use list_dir.');
  if (!stats.isFile()) throw cannotRead(name, NOT_A_FILE);
  return [stats.dev, stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join();
}

/** Reads a file whole. It may have been replaced since it was located, so the checks are made on what was opened. */
export async function readBytes({ name, realPath, realRoot }: Place): Promise<Uint8Array> {
  try {
    // Without O_NONBLOCK, opening a pipe would hold one of Node's few threads until something wrote to it.
    const file = await open(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      // O_NOFOLLOW covers only the last step of the path. Linux can also say where the whole path led.
      const opened = await readlink(`/proc/self/fd/${file.fd}`).catch(() => realPath);
      const refusal = whyOffLimits(realRoot, opened);
      if (refusal) throw cannotRead(name, refusal);
      const stats = await file.stat();
      if (!stats.isFile()) throw cannotRead(name, NOT_A_FILE);
      if (stats.size > MAX_DOCUMENT_BYTES) {
        const size = (Math.ceil((stats.size * 10) / MB) / 10).toFixed(1);
        throw cannotRead(name, `it has ${size} MB, and the limit is ${MAX_DOCUMENT_BYTES / MB} MB. Split it.`);
      }
      const bytes = Buffer.alloc(stats.size);
      let filled = 0;
      while (filled < bytes.length) {
        const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return bytes.subarray(0, filled);
    } finally {
      await file.close();
    }
  } catch (error) {
    throw withoutPath(name, error);
  }
}
