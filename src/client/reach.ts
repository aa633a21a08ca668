/** Reads a run's confinement back. Only the HTTP server asks, so this is no part of a handle's public type. */
import type { Reach } from '../core/confinement.js';
import { stateAt } from '../history/state.js';
import type { JsonObject } from '../json/values.js';
import type { Address } from './address.js';
import type { Link } from './link.js';

export const REACH: unique symbol = Symbol.for('pawl.reach');

export interface HasReach {
  [REACH]: ReachReader;
}

interface ReachReader {
  read(): Promise<Reach>;
  /** The latest prepared turn's. It is in the model's window, which costs more to read than the rest. */
  readAnswerSchema(): Promise<JsonObject | undefined>;
}

export function reachReader(link: Link, address: Address): ReachReader {
  const { workflowId } = address;
  return {
    read: () => link.explaining(workflowId, () => readReach(link, address)),
    readAnswerSchema: () =>
      link.explaining(workflowId, async () => {
        const { readWindow } = await stateAt(link.history(workflowId));
        return (await readWindow()).window.preamble.answerSchema;
      }),
  };
}

/** `run` is a handle that the client gave. */
export function reachOf(run: object): ReachReader {
  return (run as HasReach)[REACH];
}

/** It is of the turn that steering would go to, or else of the latest, which a resume would go on with. */
async function readReach(link: Link, address: Address): Promise<Reach> {
  const { carried, standing } = await stateAt(link.history(address.workflowId));
  const { progress, backlog, plan, unprepared } = carried;
  const queued = standing === 'open' ? backlog.letters.filter((queued) => queued.kind === 'turn') : [];
  const wanted = address.turn ?? progress.turn ?? queued[0]?.turn;
  const options = queued.find(({ turn }) => turn === wanted)?.request ?? unprepared;
  const { context } = progress.scope;
  if (!options) return { context, permittedTools: plan?.permittedTools, ceiling: plan?.ceiling ?? plan?.limits };
  const { permittedTools, isCapped } = options;
  return { context: options.context === undefined ? context : options.context, permittedTools, isCapped };
}
