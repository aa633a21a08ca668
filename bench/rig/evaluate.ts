import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/**
 * Times `code` in a new process of plain Node, where `pawl` is the build. Node's own start-up and `setUp` are left
 * out, as they would flatter a ratio.
 */
export async function timeInNode(code: string, setUp = ''): Promise<{ ms: number; peakBytes: number }> {
  const report = 'JSON.stringify({ ms: performance.now() - start, peakBytes: process.resourceUsage().maxRSS * 1024 })';
  const program = `${setUp}; const start = performance.now(); ${code}; console.log(${report});`;
  const options = { cwd: new URL('../..', import.meta.url), timeout: 60_000 };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', program], options);
  return JSON.parse(stdout);
}
