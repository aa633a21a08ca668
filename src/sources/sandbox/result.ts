import { constants } from 'node:os';
import { ToolError } from '../../tools/public.js';
import { TAIL_LENGTH } from './bounds.js';
import type { Ending } from './supervise.js';

const NETWORK_FAULT =
  /network is unreachable|name resolution|connection refused|\b(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH)\b/i;

const RESET_FAULT = /connection (was )?(reset|aborted)|fetch failed|socket hang up|\bECONNRESET\b/i;
/** A sandbox refuses loopback by itself, so the guard never hears of such a connection. */
const LOOPBACK_FAULT = /connection refused|couldn't connect|\bECONNREFUSED\b/i;
const LOOPBACK_ADVICE = 'A sandbox reaches the worker’s own ports only if the "allow" option has "localhost".';

/** What to add to the error of a job that has the network, if a refused connection may be its cause. */
export function explainRefusal({ refusal, stdout, stderr }: Ending): string | undefined {
  return refusal ?? (LOOPBACK_FAULT.test(stderr || stdout) ? LOOPBACK_ADVICE : undefined);
}

interface Call {
  isOnline: boolean;
  /** Whether the program can change anything that outlasts it. */
  hasEffects: boolean;
  atMostOnce?: boolean;
}

/** Makes a program's ending into its result, or into the error that says whether it may run again. */
export function toResult(ending: Ending, { isOnline, hasEffects, atMostOnce }: Call): string {
  const { code, stdout, stderr } = ending;
  if (code === 0 || code === undefined) {
    // The notice comes first, because a long result is cut again to fit the model's window.
    const stopped = code === undefined ? ', and was stopped' : '';
    if (ending.isCut) return `[Cut: the program printed more than is allowed${stopped}. This is the start.]\n${stdout}`;
    const printed = stdout.replace(/\r?\n$/, '') || '[The program finished and printed nothing.]';
    // Libraries try a cloud's metadata service and do without it, so a refusal is noted only if it seems to matter.
    return ending.refusal && (!stdout || RESET_FAULT.test(stdout)) ? `[${ending.refusal}]\n${printed}` : printed;
  }

  const [killer] = Object.entries(constants.signals).find(([, number]) => number === code - 128) ?? [];
  // Many programs print their errors as they would a result.
  const [stream, said] = stderr ? ['stderr', stderr] : ['stdout', stdout.trim().slice(-TAIL_LENGTH).toWellFormed()];
  const message = [
    `The program exited with code ${code}${killer ? ` (${killer})` : ''}.`,
    hasEffects && 'It may have taken effect.',
    isOnline && explainRefusal(ending),
    !isOnline && NETWORK_FAULT.test(said) && 'It has not been granted the network.',
    said && `The end of its ${stream}:\n${said}`,
  ]
    .filter(Boolean)
    .join(' ');
  // A program that was killed did not choose its ending, so nobody knows how far it got.
  if (killer && atMostOnce) throw new Error(message);
  throw new ToolError(message, { mayHaveRun: hasEffects });
}
