import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loadPawl, loadTesting } from '../built.js';
import { digits, duration, type Line, times } from '../report/table.js';
import { interleave, median } from '../rig/measure.js';
import type { Row } from './row.js';

const INPUT = { a: 2, b: 3 };
const [MAX_RATIO, MAX_EXTRA_MS] = [1.5, 25];

interface Program {
  name: string;
  interpreter: string;
  file: string;
  code: string;
}

export const sandbox: Row = async ({ spawnRounds }) => {
  const root = await mkdtemp(join(tmpdir(), 'pawl-bench-'));
  // The floor gets an empty environment too, as a version manager's script and installed packages slow Python's start.
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(root, 'venv')]);
  const python = join(root, 'venv', 'bin', 'python');
  const programs: Program[] = [
    {
      name: 'Python',
      interpreter: python,
      file: 'add.py',
      code: 'import json; print(sum(json.loads(input()).values()))',
    },
    {
      name: 'Node',
      interpreter: process.execPath,
      file: 'add.cjs',
      code: "const { a, b } = JSON.parse(require('fs').readFileSync(0)); console.log(a + b);",
    },
    { name: 'shell', interpreter: '/bin/sh', file: 'add.sh', code: 'read -r input; echo 5' },
  ];
  const lines: Line[] = [];
  try {
    for (const program of programs) lines.push(await compare(program, await mkdtemp(join(root, 'tool-')), spawnRounds));
  } finally {
    await rm(root, { recursive: true });
  }
  return { lines };
};

async function compare({ name, interpreter, file, code }: Program, folder: string, rounds: number): Promise<Line> {
  const [{ pocketTool }, { callTool }] = await Promise.all([loadPawl(), loadTesting()]);
  await writeFile(join(folder, file), code);
  await writeFile(join(folder, 'pocket.json'), JSON.stringify({ tool: { name: 'add' }, entrypoint: { run: file } }));
  const [tool] = pocketTool(folder, { cacheDir: join(folder, 'cache') });
  assert(tool);
  const entrants = {
    pawl: async (): Promise<string> => (await callTool(tool, INPUT)).content,
    async floor(): Promise<string> {
      const running = promisify(execFile)(interpreter, [file], { cwd: folder, env: { LANG: 'C.UTF-8' } });
      running.child.stdin?.end(`${JSON.stringify(INPUT)}\n`);
      return (await running).stdout.trim();
    },
  };
  const trials = await interleave(entrants, rounds, async (call) => {
    const startMs = performance.now();
    assert.equal(await call(), '5');
    return performance.now() - startMs;
  });
  const [pawl, floor] = [median(trials.pawl), median(trials.floor)];
  return {
    workload: `A warm sandboxed call, ${name}`,
    pawl: duration(pawl),
    floor: duration(floor),
    ratio: `${times(pawl / floor, 'a bare spawn')}, ${digits(pawl - floor)} ms more`,
    target: {
      text: `≤ ${MAX_RATIO}× or +${MAX_EXTRA_MS} ms`,
      isMet: pawl <= Math.max(MAX_RATIO * floor, floor + MAX_EXTRA_MS),
    },
  };
}
