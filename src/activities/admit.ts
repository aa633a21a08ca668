import type { ToolCall } from '../core/messages.js';
import { type Admission, admit as admitCall } from '../tools/admission.js';
import type { ToolContext } from '../tools/context.js';
import type { Tool } from '../tools/tool.js';
import type { HostedAgent } from './hosted-agent.js';

export function admit(
  agent: HostedAgent,
  tool: Tool,
  call: ToolCall & { isRaw: false },
  ctx: ToolContext,
): Promise<Admission> {
  return admitCall(tool, call, ctx, { guard: agent.definition.beforeTool, isChecked: true, skipsApproval: true });
}
