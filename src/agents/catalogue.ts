/** What a set of tools must be like to be offered together. */
import { MAX_PREAMBLE_BYTES, MAX_TOOLS } from '../core/bounds.js';
import { jsonBytes } from '../core/json.js';
import { READ_RESULT } from '../tools/stored-results.js';
import type { Tool } from '../tools/tool.js';

export function findPreambleFault(instructions: string, tools: readonly Tool[]): string | undefined {
  if (tools.length > MAX_TOOLS) return `it has ${tools.length} tools, and providers take ${MAX_TOOLS}. Remove some`;
  const twin = tools.find(({ name }, at) => tools.findIndex((other) => other.name === name) !== at);
  if (twin) return `two tools are named "${twin.name}". Rename one`;
  if (tools.some(({ name }) => name === READ_RESULT))
    return `the tool name "${READ_RESULT}" is Pawl’s own. Choose another`;
  const bytes = jsonBytes([instructions, tools.map(({ name, description, schema }) => [name, description, schema])]);
  if (bytes <= MAX_PREAMBLE_BYTES) return undefined;
  return `its instructions and tool schemas take ${bytes} bytes, and the limit is ${MAX_PREAMBLE_BYTES}. Shorten them`;
}

/** Finds a tool that could never run, because it requires one that is missing or, in the end, itself. */
export function findRequiresFault(tools: readonly Tool[]): string | undefined {
  const blocked = new Map(tools.map(({ name, internals }) => [name, internals.policy.requires ?? []]));
  for (const [name, requires] of blocked) {
    const missing = requires.find((required) => !blocked.has(required));
    if (missing)
      return `tool "${name}" requires "${missing}", which is not one of its tools. Add it, or correct the name`;
  }
  for (let size = -1; size !== blocked.size; ) {
    size = blocked.size;
    for (const [name, requires] of blocked)
      if (!requires.some((required) => blocked.has(required))) blocked.delete(name);
  }
  if (blocked.size === 0) return undefined;
  return `"requires" goes round in a circle, so these tools could never run: ${[...blocked.keys()].join(', ')}`;
}
