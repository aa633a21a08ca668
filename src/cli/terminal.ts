/** All that the commands print passes through here, so that no model, tool, user or server can drive the terminal. */
import { Console } from 'node:console';
import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow';

const CONTROLS = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;
const UNSEEN = /[\p{Cc}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]/gu;

/** Escapes whatever a terminal would obey. Escaped JSON still parses to the same value. */
export function harmless(text: string): string {
  return text.replace(CONTROLS, toEscapes);
}

/** Escapes line breaks and invisible characters too, for what must be read exactly: an id, or a line of arguments. */
export function exact(line: string): string {
  return line.replace(UNSEEN, toEscapes);
}

function toEscapes(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Writes harmless text. It resolves once that is done, as the process ends as soon as its command has. */
export function write(text: string, stream: NodeJS.WriteStream = process.stdout, style?: Style): Promise<void> {
  const plain = harmless(text);
  const shown =
    style && stream.isTTY && stream.hasColors() ? styleText(style, plain, { validateStream: false }) : plain;
  return new Promise((resolve) => stream.write(shown, () => resolve()));
}

export function print(text: string, stream: NodeJS.WriteStream = process.stdout, style?: Style): Promise<void> {
  return write(`${text}\n`, stream, style);
}

export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value, null, 2));
}

/** Prints what is for the person, and is no part of a command's result. */
export function tell(text: string, style?: Style): Promise<void> {
  return print(text, process.stderr, style);
}

/** What the user's own code logs, as a config does while it loads, must not get into a command's result. */
export function divertConsole(): void {
  globalThis.console = new Console(process.stderr);
}

/** Makes a closed pipe quiet, and takes over Node's printing of warnings, which can quote a provider. */
export function guardOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  // Node has no listener if it was told to keep warnings quiet.
  if (process.listenerCount('warning') === 0) return;
  process.removeAllListeners('warning').on('warning', ({ message }) => void tell(`Warning: ${message}`, 'yellow'));
}

/** Lines cells up. No cell can break out of its row. */
export function toColumns(cells: string[][]): string {
  const rows = cells.map((row) => row.map(exact));
  const widths = (rows[0] ?? []).map((_, at) => Math.max(...rows.map((row) => row[at]?.length ?? 0)));
  const toLine = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return rows.map((row) => toLine(row).trimEnd()).join('\n');
}
