import { isObject } from '../core/json.js';
import type { Rule } from '../core/options.js';
import type { Tool } from './tool.js';

/** Several tools that go into `tools` as one item. It is read again for each run, so it may change. */
export interface ToolSource<Deps = unknown, Context = unknown> extends Iterable<Tool<Deps, Context>> {
  /** Loads what its tools need, and throws if they could never run. A worker calls it at start-up. */
  open?(): Promise<void>;
}

export type ToolList<Deps = unknown, Context = unknown> = readonly (Tool<Deps, Context> | ToolSource<Deps, Context>)[];

export const aToolList: Rule = {
  expected: 'a list of tools made by tool(), and of sources such as functionTools()',
  accepts: (value) =>
    Array.isArray(value) && value.every((item) => isTool(item) || (isSource(item) && [...item].every(isTool))),
};

export function isTool(value: unknown): value is Tool {
  return isObject(value) && isObject(value.internals) && 'validate' in value.internals;
}

export function isSource(value: unknown): value is ToolSource<never, never> {
  return typeof value === 'object' && value !== null && Symbol.iterator in value;
}

/** The tools that a list holds now. */
export function toolsIn<Deps, Context>(list: ToolList<Deps, Context>): Tool<Deps, Context>[] {
  return list.flatMap((item) => (Symbol.iterator in item ? [...item] : item));
}

export async function openSources(list: ToolList<never, never>): Promise<void> {
  await Promise.all(list.filter(isSource).map((source) => source.open?.()));
}
