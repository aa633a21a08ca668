import { preview } from '../../../core/text.js';
import { ToolError } from '../../tool-error.js';

/** `reason` names the cause and the fix. `source` is what the model asked for, never what that resolved to. */
export function cannotRead(source: string, reason: string): ToolError {
  return new ToolError(`Cannot read "${preview(source, 300)}": ${reason}`);
}
