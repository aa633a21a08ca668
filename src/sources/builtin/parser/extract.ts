import { createHash } from 'node:crypto';
import { isBinary } from '../../../text/binary.js';
import { decodeDocument, decodingNote } from '../../../text/decode.js';
import { checkTextLength, damaged, encrypted, joinNotes, Notes, Unreadable, unsupported } from './faults.js';
import { htmlToText } from './html-text.js';
import type { Extract, Job, Report } from './job.js';

const SIGNATURES = { pdf: '%PDF-', zip: 'PK\x03\x04', ole: '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1' };

/** Does a parser's job, and gives what to send back to the worker. */
export async function runJob(job: Job): Promise<Report> {
  try {
    const extracted = await extract(job);
    const digest = createHash('sha256').update(extracted.text).digest('hex').slice(0, 12);
    return { kind: 'parsed', parsed: { ...extracted, digest } };
  } catch (error) {
    if (error instanceof Unreadable) return { kind: 'refused', reason: error.message };
    throw error;
  }
}

/** A document's text, with "\n" for every line ending. Whatever is wrong with the document is thrown as `Unreadable`. */
export async function extract(job: Job): Promise<Extract> {
  const { text, ...notes } = await extractByFormat(job);
  checkTextLength(text.length);
  return { text: text.replace(/\r\n?/g, '\n'), ...notes };
}

/** A signature outranks the claim, as downloads often have no extension and no useful media type. */
async function extractByFormat({ bytes, claimed, charset }: Job): Promise<Extract> {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const head = buffer.toString('latin1', 0, 8);
  if (head === SIGNATURES.ole) {
    // Office puts an encrypted file into the container of its older formats, as a stream of this name.
    const isEncrypted = buffer.includes(Buffer.from('EncryptedPackage', 'utf16le'));
    throw isEncrypted ? encrypted() : unsupported('in an older Office format, such as DOC, PPT or XLS');
  }
  if (head.startsWith(SIGNATURES.zip)) return (await import('./office/office.js')).extractOffice(buffer);
  if (head.startsWith(SIGNATURES.pdf) || claimed === 'pdf') return (await import('./pdf/pdf.js')).extractPdf(buffer);
  if (claimed === 'office') throw damaged('a DOCX, PPTX or XLSX file is a ZIP archive, and this is not one');

  if (isBinary(bytes, { charset })) {
    throw unsupported('binary data, text with a NUL in it, UTF-32, or UTF-16 with no byte order mark');
  }
  const { text: source, note: encodingNote } = await decodeDocument(bytes, charset);
  const skipped = new Notes();
  const text = claimed === 'html' ? await htmlToText(source, skipped) : source;
  return { text, note: joinNotes(encodingNote, decodingNote(source), skipped.write()), encodingNote };
}
