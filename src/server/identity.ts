import { aTenant } from '../core/ids.js';
import { aText, oneOf, type Rule, required } from '../core/options.js';
import type { Pause } from '../core/pause.js';

export const ROLES = ['caller', 'approver', 'admin'] as const;

/** All can read. A `caller` starts and steers runs, an `approver` decides on their pauses, and an `admin` does both. */
export type Role = (typeof ROLES)[number];

/** A caller answers only the pauses that are put to whoever started the run. */
export function mayAnswer(role: Role, kind: Pause['kind']): boolean {
  return role !== 'caller' || kind === 'client_tool' || kind === 'question';
}

/** Who has made a request. */
export interface Identity {
  role: Role;
  /** Confines them to this user's runs, and is the user of those that they start. */
  user?: string;
  /** Confines them to this tenant's runs. */
  tenant?: string;
  /** What their answers are recorded under; by default `user`. */
  name?: string;
}

export const IDENTITY_RULES: Record<keyof Identity, Rule> = {
  role: required(oneOf(...ROLES)),
  user: aText(256),
  tenant: aTenant,
  name: aText(256),
};

export type Authenticate = (request: Request) => Identity | undefined | null | Promise<Identity | undefined | null>;
