/** One line of the report. A row of the benchmark gives one or more. */
export interface Line {
  workload: string;
  pawl: string;
  floor?: string;
  aiSdk?: string;
  ratio?: string;
  /** Absent for a figure that is only for information. */
  target?: { text: string; isMet: boolean };
}

export const MB = 1_000_000;

export const count = (value: number): string => value.toLocaleString('en-US');
export const megabytes = (bytes: number): string => `${digits(bytes / MB)} MB`;
export const duration = (ms: number): string => (ms < 1000 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`);
export const times = (ratio: number, of: string): string => `${ratio.toFixed(2)}× ${of}`;

export function digits(value: number): string {
  return value.toLocaleString('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
}

export function ratioAtMost(limit: number, ratio: number, of: string): Pick<Line, 'ratio' | 'target'> {
  return { ratio: times(ratio, of), target: { text: `≤ ${limit}×`, isMet: ratio <= limit } };
}

export function toMarkdown(lines: Line[], { isJudged }: { isJudged: boolean }): string {
  const head = ['Workload', 'Pawl', 'Floor', '`@temporalio/ai-sdk`', 'Ratio', 'Target', 'Result'];
  const body = lines.map(({ workload, pawl, floor, aiSdk, ratio, target }) => {
    const verdict = isJudged && target ? (target.isMet ? 'met' : '**missed**') : '';
    return [workload, pawl, floor, aiSdk, ratio, target?.text, verdict].map((cell) => cell ?? '');
  });
  const widths = head.map((title, column) => Math.max(title.length, ...body.map((row) => row[column]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
