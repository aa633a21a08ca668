import { MAX_CONTEXT_BYTES, MAX_DEPTH } from '../core/bounds.js';
import { aTenant } from '../core/ids.js';
import type { PauseKind } from '../core/pause.js';
import { rulesOf } from '../core/pause-kinds.js';
import { aToolList } from '../core/start.js';
import { findJsonFault } from '../json/values.js';
import { aText, oneOf, type Rule, required } from '../options/rules.js';

export const ROLES = ['caller', 'approver', 'admin'] as const;

/** All can read. A `caller` starts and steers runs, an `approver` decides on their pauses, and an `admin` does both. */
export type Role = (typeof ROLES)[number];

/** A caller answers only the pauses that are put to whoever started the run. */
export function mayAnswer(role: Role, kind: PauseKind): boolean {
  return role !== 'caller' || rulesOf(kind).putTo === 'caller';
}

/** Who has made a request. */
export interface Identity {
  role: Role;
  /**
   * Confines them to this user's runs, and is the user of those that they start. They cannot set a run's `context`,
   * `instructions`, `model` or `execute`, and can only lower its limits.
   */
  user?: string;
  /** Confines them to this tenant's runs. */
  tenant?: string;
  /** What their answers are recorded under; by default `user`. */
  name?: string;
  /** The `context` of their runs, which a request cannot replace. JSON of at most 16 KB. */
  context?: unknown;
  /** The only tools that their runs, and the sub-agents of those, may use. Absent means all, and `[]` none. */
  allowedTools?: readonly string[];
}

export const IDENTITY_RULES: Record<keyof Identity, Rule> = {
  role: required(oneOf(...ROLES)),
  user: aText(256),
  tenant: aTenant,
  name: aText(256),
  context: {
    expected: `JSON of at most ${MAX_CONTEXT_BYTES} bytes`,
    accepts: (value) => findJsonFault('it', value, MAX_CONTEXT_BYTES, MAX_DEPTH) === undefined,
  },
  allowedTools: aToolList,
};

export type Authenticate = (request: Request) => Identity | undefined | null | Promise<Identity | undefined | null>;
