import { MAX_TOOLS } from '../core/bounds.js';
import type { ToolSpec } from '../core/messages.js';
import { PawlError } from '../errors/errors.js';
import { NO_QUIRKS, quirksOf } from '../models/dialects.js';
import { chatFormat } from '../models/formats/chat/format.js';
import { converseFormat } from '../models/formats/converse/format.js';
import type { Format, FormatContext } from '../models/formats/format.js';
import { geminiFormat } from '../models/formats/gemini/format.js';
import { messagesFormat } from '../models/formats/messages/format.js';
import { responsesFormat } from '../models/formats/responses/format.js';
import { mapToolNames } from '../models/tool-names.js';
import { preview } from '../text/fit.js';
import { findSchemaFault } from '../tools/tool.js';
import type { Provider } from './shapes.js';

/** A compatible server's own limit is not known, so it gets OpenAI's. */
export const PROVIDERS: Record<Provider, { format: Format; maxTools?: number }> = {
  openai: { format: chatFormat(NO_QUIRKS), maxTools: MAX_TOOLS },
  'openai-responses': { format: responsesFormat(NO_QUIRKS), maxTools: MAX_TOOLS },
  anthropic: { format: messagesFormat() },
  generic: { format: chatFormat(NO_QUIRKS), maxTools: MAX_TOOLS },
  'bedrock-claude': { format: converseFormat },
  'vertex-ai': { format: geminiFormat, maxTools: 512 },
  'friendli-ai': { format: chatFormat(NO_QUIRKS), maxTools: MAX_TOOLS },
  'gemini-openai': { format: chatFormat(quirksOf('gemini')), maxTools: MAX_TOOLS },
};

const warnedOf = new Set<string>();

/** Throws if there is no such provider. */
export function formatOf(provider: Provider): Format {
  if (Object.hasOwn(PROVIDERS, provider)) return PROVIDERS[provider].format;
  const fault = typeof provider === 'string' ? `There is no provider ${JSON.stringify(provider)}` : 'Name the provider';
  throw new PawlError('invalid_argument', `${fault}. Use one of: ${Object.keys(PROVIDERS).join(', ')}.`);
}

/** A connector's tool whose schema cannot be used is left out, so that it does not break the rest. */
export function contextOf(all: readonly ToolSpec[]): FormatContext {
  const tools = all.filter((tool) => {
    const fault = findSchemaFault(tool);
    if (fault === undefined || warnedOf.has(fault)) return fault === undefined;
    warnedOf.add(fault);
    process.emitWarning(`Tool "${tool.name}" is left out. ${preview(fault, 600)}`, {
      type: 'PawlWarning',
      code: 'PAWL_TOOL_LEFT_OUT',
    });
    return false;
  });
  // The instructions are the caller's, and are not known here.
  return { instructions: '', names: mapToolNames(tools.map(({ name }) => name)), tools };
}
