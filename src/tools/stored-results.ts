/** How a model reads a result that was too long to show whole. */
import { createHash } from 'node:crypto';
import type { StoredResult, WindowMessage } from '../core/messages.js';
import { jsonSchema } from '../core/schema-types.js';
import { isSummary } from '../core/window.js';
import { startOf } from '../text/fit.js';
import { type Tool, tool } from './tool.js';
import { ToolError } from './tool-error.js';

export const READ_RESULT = 'read_stored_result';

const NOTICE_BYTES = 250;
const MAX_LISTED = 20;

/** A result is named by its content. An attempt that wakes up late must not replace the one that was recorded. */
export function resultId(whole: string): string {
  return `result_${createHash('sha256').update(whole).digest('hex').slice(0, 20)}`;
}

/** A range of a stored result. How much of it the model gets depends on the room that its call has. */
export class Excerpt {
  constructor(
    private readonly id: string,
    private readonly whole: string,
    private readonly offset: number = 0,
    private readonly length: number = whole.length,
  ) {}

  toText(maxBytes: number): string {
    const { id, whole, offset, length } = this;
    const shown = startOf(whole.slice(offset, offset + length), maxBytes - NOTICE_BYTES);
    const end = offset + shown.length;
    const next =
      end < whole.length ? ` For more, call ${READ_RESULT} with ${JSON.stringify({ id, offset: end })}.` : '';
    return `${shown}\n[Characters ${offset} to ${end} of ${whole.length}.${next}]`;
  }
}

/** The latest stored results that some messages lead to, oldest first. */
export function storedIn(messages: readonly WindowMessage[]): StoredResult[] {
  const all = messages.flatMap((message): StoredResult[] => {
    if (message.role === 'tool' && message.storedId) return [{ tool: message.name, id: message.storedId }];
    return (message.role === 'user' && message.stored) || storedByFirstRelease(message);
  });
  return [...new Map(all.map((each) => [`${each.tool} ${each.id}`, each])).values()].slice(-MAX_LISTED);
}

/** The lines that let a model find stored results again, once a summary has replaced their notices. */
export function listStored(stored: readonly StoredResult[]): string {
  const lines = stored.map(({ tool, id }) => `- ${tool}: ${READ_RESULT} with ${JSON.stringify({ id })}`);
  return lines.length === 0 ? '' : ['\nThese results can still be read:', ...lines].join('\n');
}

const OLD_LINE = /^- (\S{1,128}): read_stored_result with \{"id":"(\w{1,40})"\}$/gm;
const OLD_NOTICE = /read_stored_result with \{"id":"(\w{1,40})","offset":\d+\}\.\]$/;

/** First release: its windows, which long conversations still carry, have the ids only in their text. */
function storedByFirstRelease(message: WindowMessage): StoredResult[] {
  if (isSummary(message))
    return [...message.content.matchAll(OLD_LINE)].map(([, tool = '', id = '']) => ({ tool, id }));
  if (message.role !== 'tool' || message.name === READ_RESULT) return [];
  const id = OLD_NOTICE.exec(message.content.slice(-NOTICE_BYTES))?.[1];
  return id ? [{ tool: message.name, id }] : [];
}

/** `find` gives a result of the run that it is given, and of no other. */
export function readResultTool(find: (workflowId: string, id: string) => Promise<string | undefined>): Tool {
  return tool({
    name: READ_RESULT,
    effects: 'none',
    description: 'Read part of a tool result that was too long to show whole. Its notice gives the id.',
    input: jsonSchema<{ id: string; offset: number; length?: number }>({
      type: 'object',
      properties: {
        id: { type: 'string', minLength: 1, maxLength: 40 },
        offset: { type: 'integer', minimum: 0, default: 0, description: 'The first character to read.' },
        length: { type: 'integer', minimum: 1, description: 'By default, as many characters as fit.' },
      },
      required: ['id'],
    }),
    async execute({ id, offset, length }, { workflowId }) {
      const whole = await find(workflowId, id);
      if (whole === undefined)
        throw new ToolError(`No result of this run has the id "${id}". Another run's cannot be read.`);
      if (offset >= whole.length) throw new ToolError(`The result has only ${whole.length} characters.`);
      return new Excerpt(id, whole, offset, length);
    },
  });
}
