/** The calls that `beforeTool` is given, typed by the agent's tools. */
import type { ToolCall } from '../core/messages.js';
import type { CallOf } from '../core/schema-types.js';
import type { JsonObject } from '../json/values.js';

/**
 * A call to an agent that has these `Tools`. Comparing its `name` with that of a tool made by `tool()` narrows its
 * `input`. That needs every name in the list to be known by type, because TypeScript cannot express "any string but
 * these". With a connector or a plain `Tool` in the list it is a `ToolCall`, which `isCallTo` narrows.
 */
export type CallTo<Tools> = string extends CallOf<Tools>['name']
  ? ToolCall
  :
      | CallOf<Tools>
      // Any agent may also be called on `read_stored_result`, and on the tools that a run brings.
      | { id: string; name: '(another tool)'; input: JsonObject }
      // This member lets `name` be compared with their names, and adds nothing to a known tool's `input`.
      | { id: string; name: string; input: Record<ArgumentName<CallOf<Tools>>, never> & JsonObject };

/** The names of the arguments that these calls declare. */
export type ArgumentName<Call> = Call extends { input: infer Input }
  ? keyof { [Key in keyof Input as string extends Key ? never : number extends Key ? never : Key]: true }
  : never;

/** Whether a call is to this tool. It narrows `input`, whatever other tools the agent has. */
export function isCallTo<T extends { name: string }>(
  call: ToolCall,
  tool: T & (string extends CallOf<T>['name'] ? never : unknown),
): call is ToolCall & CallOf<T>;
/** Whether a call is to this tool, whose type has no name. A type guard would leave no type for the other calls. */
export function isCallTo(call: ToolCall, tool: { name: string }): boolean;
export function isCallTo(call: ToolCall, tool: { name: string }): boolean {
  return call.name === tool.name;
}
