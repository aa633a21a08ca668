/** The conversation that a plan implies, in a form to which both a request and a transcript can be reduced. */
import { DENIAL, DUMP_LENGTH, isAtMostOnce, NEVER_BEGAN, type Plan, type PlannedCall, READ, resultOf } from './plan.js';

export type Entry =
  { user: string } | { text: string } | { name: string; input: object } | { result: string; isError: boolean };

/** What a plan leaves open, because it depends on where the faults fall or on Pawl's own choice. */
export interface Circumstances {
  /** Whether an `atMostOnce` call began. */
  began(label: string): boolean;
  /** The id under which a large result is stored, and how many of its characters the model was shown. */
  stored(label: string): { id: string; offset: number };
}

export function replyAt(plan: Plan, step: number, { stored }: Circumstances) {
  return {
    text: `Step ${step} of ${plan.id}.`,
    calls: plan.steps[step].map(({ tool, label, durationMs, reads }) => ({
      name: tool,
      input: reads ? stored(reads) : { label, durationMs },
    })),
  };
}

/** The input, and this many replies with their results. */
export function conversationOf(plan: Plan, steps: number, circumstances: Circumstances): Entry[] {
  const entries = plan.steps.slice(0, steps).flatMap((planned, step): Entry[] => {
    const { text, calls } = replyAt(plan, step, circumstances);
    return [{ text }, ...calls, ...planned.map((call) => outcomeOf(call, circumstances))];
  });
  return [{ user: plan.id }, ...entries];
}

function outcomeOf({ tool, label, isDenied, reads }: PlannedCall, { began, stored }: Circumstances): Entry {
  const success = (result: string) => ({ result, isError: false });
  const failure = (result: string) => ({ result, isError: true });
  if (isDenied) return failure(`A person denied this call, so it did not run. Their reason: ${DENIAL}`);
  if (isAtMostOnce(tool) && !began(label)) return failure(NEVER_BEGAN);
  if (tool === 'dump') {
    const { id, offset } = stored(label);
    const more = `For more, call ${READ} with ${JSON.stringify({ id, offset })}.`;
    return success(`${resultOf(tool, label).slice(0, offset)}\n[Characters 0 to ${offset} of ${DUMP_LENGTH}. ${more}]`);
  }
  if (reads) {
    const { offset } = stored(reads);
    const rest = resultOf('dump', reads).slice(offset);
    return success(`${rest}\n[Characters ${offset} to ${DUMP_LENGTH} of ${DUMP_LENGTH}.]`);
  }
  return success(resultOf(tool, label));
}

/** The circumstances as the conversation itself tells them. */
export function circumstancesIn(plan: Plan, entries: Entry[]): Circumstances {
  const results = entries.flatMap((entry) => ('result' in entry ? entry.result : []));
  const byLabel = new Map(plan.steps.flat().map(({ label }, index) => [label, results[index] ?? '']));
  return {
    began: (label) => byLabel.get(label) !== NEVER_BEGAN,
    stored: (label) => JSON.parse(/ with (\{.*\})\.\]$/.exec(byLabel.get(label))?.[1] ?? '{}'),
  };
}
