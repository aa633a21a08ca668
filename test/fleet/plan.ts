/** What each run is to do, and the texts that must come through whole. */
import { FORMATS, type Format } from '../support/providers/index.js';

/** The old build has only the first of these, and the new build only the second. */
export const [REMOVED, ADDED] = ['fax', 'email'];

/**
 * All but `steady` runs are put in place before the restart begins.
 * - `steady`: is answered at once, whatever state the fleet is in.
 * - `parked`: its sign-in and approval wait until the old build has gone. Its model then calls the removed tool.
 * - `unapproved`: its call to the removed tool waits for approval until the old build has gone.
 * - `draining`: its call to the removed tool is running when the worker is told to stop, and ends in time.
 * - `overrunning`: the same, but the call never ends.
 */
export type Kind = 'steady' | 'parked' | 'unapproved' | 'draining' | 'overrunning';
export const PLACED_KINDS: Kind[] = ['parked', 'unapproved', 'draining', 'overrunning'];

export interface Plan {
  /** It is also the name of the run's user, and the start of its calls' labels. */
  id: string;
  kind: Kind;
  agent: Format;
  inputLength: number;
  startsOn: 'server-1' | 'server-2';
  answersOn: 'server-1' | 'server-2';
}

/** Payloads go to the store from 256 KiB, and Temporal refuses any over 2 MiB. */
const [STORED, OVERSIZE] = [300_000, 2_500_000];
export const DUMP_LENGTH = 3_000_000;

export function planOf(kind: Kind, number: number): Plan {
  const [startsOn, answersOn] = number % 2 ? (['server-1', 'server-2'] as const) : (['server-2', 'server-1'] as const);
  const agent = FORMATS[number % FORMATS.length];
  return { id: `${kind}-${number}`, kind, agent, inputLength: number % 5 ? STORED : OVERSIZE, startsOn, answersOn };
}

/** It names its subject throughout, so that no part of one can pass for a part of another. */
const textAbout = (subject: string, length: number) => `${subject}\n`.padEnd(length, `${subject} é `);

export const inputOf = ({ id, inputLength }: Plan) => textAbout(id, inputLength);
export const answerOf = ({ id }: Plan) => textAbout(`The answer of ${id}.`, STORED);
export const runOf = (label: string) => label.split('/')[0];

export function resultOf(tool: string, label: string, account = runOf(label)): string {
  if (tool === 'dump') return textAbout(label, DUMP_LENGTH);
  return tool === 'post' ? `${label} was posted as ${account}.` : `${label} is done by ${tool}.`;
}
