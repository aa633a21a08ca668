import { messageOf } from '../../../errors/errors.js';
import { preview } from '../../../text/fit.js';
import { isToolError, ToolError } from '../../../tools/tool-error.js';
import { MAX_TEXT_LENGTH } from '../bounds.js';

/** `reason` names the cause and the fix. `source` is what the model asked for, never what that resolved to. */
export function cannotRead(source: string, reason: string): ToolError {
  return new ToolError(`Cannot read "${preview(source, 300)}": ${reason}`);
}

// Each message below is a `reason`.

export function encrypted(): ToolError {
  return new ToolError('it is encrypted. Ask for a copy that is saved without a password.');
}

export function unsupported(what: string): ToolError {
  return new ToolError(`it is ${what}. Ask for a copy as text, Markdown, CSV, HTML, PDF, DOCX, PPTX or XLSX.`);
}

/** `cause` is a detail, or what a library threw. An error that already names another cause is kept. */
export function damaged(cause: unknown): ToolError {
  if (isToolError(cause)) return cause;
  return new ToolError(`it is damaged (${preview(messageOf(cause), 200).replace(/\.$/, '')}). Ask for another copy.`);
}

export function checkTextLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) {
    throw new ToolError(
      `its text has more than ${MAX_TEXT_LENGTH / 1e6} million characters. Split it into smaller files.`,
    );
  }
}
