import { findSchemaFault, type Tool } from '../tools/tool.js';
import { toColumns } from './columns.js';

/** A tool as `pawl tools` shows it. */
export interface ToolRow {
  name: string;
  source: string;
  description: string;
  approval: 'always' | 'conditional' | 'never';
  atMostOnce: boolean;
  attempts: number;
  timeoutMs: number;
  parallelSafe: boolean;
  runsOn: string;
  requires: string[];
}

export function toRow({ name, description, internals }: Tool): ToolRow {
  const { approval, policy, source = 'code' } = internals;
  const { atMostOnce, attempts, timeoutMs, parallelSafe, requires = [] } = policy;
  return {
    name,
    source,
    description,
    approval: approval ? (approval.when ? 'conditional' : 'always') : 'never',
    atMostOnce,
    attempts,
    timeoutMs,
    parallelSafe,
    runsOn: policy.pausesAs ? 'caller' : policy.taskQueue ? `queue ${policy.taskQueue}` : 'worker',
    requires,
  };
}

/** With the schema, or the reason why there is none. */
export function toFullRow(tool: Tool): ToolRow & { input?: object; fault?: string } {
  const fault = findSchemaFault(tool);
  return { ...toRow(tool), ...(fault === undefined ? { input: tool.schema } : { fault }) };
}

export function toTable(rows: readonly ToolRow[]): string {
  return toColumns([
    ['TOOL', 'SOURCE', 'APPROVAL', 'ATTEMPTS', 'TIMEOUT', 'NOTES'],
    ...rows.map((row) => [
      row.name,
      row.source,
      row.approval,
      row.atMostOnce ? 'at most once' : String(row.attempts),
      `${row.timeoutMs / 1000} s`,
      notesOf(row).join('; '),
    ]),
  ]);
}

function notesOf({ runsOn, parallelSafe, requires }: ToolRow): string[] {
  return [
    runsOn !== 'worker' && `runs on ${runsOn === 'caller' ? 'the caller' : runsOn}`,
    !parallelSafe && 'runs alone',
    requires.length > 0 && `requires ${requires.join(', ')}`,
  ].filter((note) => note !== false);
}
