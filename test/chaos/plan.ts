/** What each run is to do. The provider, the driver and the checks each derive it from the seed and the run's number. */
import { FORMATS, type Format } from '../support/providers/types.js';
import { type Random, seeded } from './random.js';

/**
 * `work` is ordinary, `alone` is not parallel-safe, `pay` needs approval and `dump` has a result that must be stored.
 * `wire` and `post` are `atMostOnce`, and only `post` can look its outcome up.
 */
export type ToolName = 'work' | 'alone' | 'pay' | 'dump' | 'wire' | 'post' | typeof READ;

export interface PlannedCall {
  tool: ToolName;
  /** Run, step and position. */
  label: string;
  durationMs: number;
  isDenied: boolean;
  /** The label of the `dump` whose result this call reads. */
  reads?: string;
}

export interface Plan {
  /** The run's id, and its input too. */
  id: string;
  format: Format;
  /** The calls of each reply. The last reply makes none. */
  steps: PlannedCall[][];
}

export const READ = 'read_stored_result';
export const DENIAL = 'Not this one.';
/** The error for an `atMostOnce` call that was handed to a worker, and is not in the ledger. */
export const NEVER_BEGAN = 'The ledger does not have this call.';
export const DUMP_LENGTH = 120_000;

export const isAtMostOnce = (tool: string) => tool === 'wire' || tool === 'post';

export function planOf(seed: string, number: number): Plan {
  const random = seeded(seed, 'plan', number);
  const id = `run-${number}`;
  const steps: PlannedCall[][] = [];
  for (const [step, tools] of [...chooseTools(random), []].entries()) {
    const dump = steps.at(-1)?.find(({ tool }) => tool === 'dump');
    steps.push(
      [...tools, ...(dump ? [READ] : [])].map((tool: ToolName, position) => ({
        tool,
        label: `${id}.${step}.${position}`,
        durationMs: random.between(400, 1_200),
        isDenied: tool === 'pay' && random.chance(0.35),
        reads: tool === READ ? dump.label : undefined,
      })),
    );
  }
  return { id, format: FORMATS[number % FORMATS.length], steps };
}

/** Every run has each kind of call that a fault aims at. */
function chooseTools(random: Random): ToolName[][] {
  const several = (): ToolName[] =>
    Array.from({ length: random.between(2, 4) }, () => random.pick(['work', 'work', 'alone', 'pay', 'wire', 'post']));
  const more = Array.from({ length: random.between(1, 3) }, several);
  const steps = random.shuffle<ToolName[]>([['work'], ['wire'], ['post', 'pay'], ...more]);
  // It is never last, as the next step reads the end of its result.
  if (random.chance(0.2)) steps.splice(random.between(0, steps.length - 1), 0, ['dump']);
  return steps;
}

/** No two calls have the same result, and no two stretches of a large one are alike. */
export function resultOf(tool: string, label: string): string {
  if (tool !== 'dump') return `${tool} ${label} done`;
  const parts = Array.from({ length: DUMP_LENGTH / 10 }, (_, index) => `${label}#${index}`);
  return parts.join(' ').slice(0, DUMP_LENGTH);
}
