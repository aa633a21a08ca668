import which from 'which';
import { startGroup } from '../../system/process-group.js';
import { superviseFor } from './supervise.js';

/** Runs a program that the worker trusts, outside any sandbox, and gives the lines that it printed. */
export async function runOnHost(
  [name = '', ...args]: string[],
  { timeoutMs, env = process.env }: { timeoutMs: number; env?: NodeJS.ProcessEnv },
): Promise<string[]> {
  const program = await findOnHost(name);
  const { code, stdout, stderr } = await superviseFor(timeoutMs, async () => startGroup(program, args, { env }));
  if (code !== 0) throw new Error(`${name} failed (${stderr || 'it gave no reason'})`);
  return stdout.split('\n').filter(Boolean);
}

export async function findOnHost(name: string): Promise<string> {
  const program = await which(name, { nothrow: true });
  if (program) return program;
  throw new Error(`${name} is not on the worker’s PATH`);
}
