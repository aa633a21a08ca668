import { crc32 } from 'node:zlib';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { MAX_ARCHIVE_ENTRIES, MAX_UNPACKED_BYTES, MB } from '../../bounds.js';
import { damaged, encrypted, Unreadable } from '../faults.js';

/** The parts of an Office file. Their names are compared without regard to case, as the format requires. */
export interface Archive {
  has(name: string): boolean;
  read(name: string): Promise<Uint8Array>;
}

/** Opens a ZIP archive. An archive that declares more than the limit is refused before anything is unpacked. */
export async function openArchive(bytes: Buffer): Promise<Archive> {
  // The check of sizes is made in `unpack`, where it can name the cause.
  const zip = await fromBufferPromise(bytes, { validateEntrySizes: false });
  if (zip.entryCount > MAX_ARCHIVE_ENTRIES) {
    throw new Unreadable(`it has more than ${MAX_ARCHIVE_ENTRIES} parts. Split it into smaller files.`);
  }
  const entries = new Map<string, Entry>();
  let declaredBytes = 0;
  for await (const entry of zip.eachEntry()) {
    entries.set(entry.fileName.toLowerCase(), entry);
    declaredBytes += entry.uncompressedSize;
  }
  if (declaredBytes > MAX_UNPACKED_BYTES) {
    throw new Unreadable(
      `it unpacks to more than the limit of ${MAX_UNPACKED_BYTES / MB} MB. Split it into smaller files.`,
    );
  }
  return {
    has: (name) => entries.has(name.toLowerCase()),
    async read(name) {
      const entry = entries.get(name.toLowerCase());
      if (!entry) throw damaged(`its part ${name} is missing`);
      return unpack(zip, entry);
    },
  };
}

/** Stops at the size that the entry declares, so a header that lies cannot get an archive past the limit. */
async function unpack(zip: ZipFile, entry: Entry): Promise<Uint8Array> {
  if (entry.isEncrypted()) throw encrypted();
  const stream: AsyncIterable<Buffer> = await zip.openReadStreamPromise(entry);
  const bytes = Buffer.alloc(entry.uncompressedSize);
  let filled = 0;
  for await (const chunk of stream) {
    if (filled + chunk.length > bytes.length) {
      throw damaged(
        `${entry.fileName} unpacks to more than it declares, so it may be past the limit of ${MAX_UNPACKED_BYTES / MB} MB`,
      );
    }
    filled += chunk.copy(bytes, filled);
  }
  if (filled < bytes.length || crc32(bytes) !== entry.crc32) throw damaged(`${entry.fileName} fails its checksum`);
  return bytes;
}
