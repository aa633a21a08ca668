/** How the ids that callers see map to workflow ids. Stored runs have these ids, so changing them is a migration. */
import { PawlError } from '../errors/errors.js';
import type { Rule } from '../options/rules.js';

const TENANT_ID = /^tenant~([^~]+)~/;
const TURN_MARK = '~turn~';

/** What Temporal's SQL databases can hold. */
const MAX_WORKFLOW_ID_LENGTH = 255;

/** An id of the caller's choosing must not pass for a tenant's run or for a turn, and must fit in a URL's path. */
export const aRunId: Rule = {
  expected: `a string of 1 to ${MAX_WORKFLOW_ID_LENGTH} characters that is not ".", ".." or "tenant", and neither begins "tenant~" nor holds "~turn"`,
  accepts: (value) =>
    typeof value === 'string' &&
    value.length > 0 &&
    value.length <= MAX_WORKFLOW_ID_LENGTH &&
    value.isWellFormed() &&
    !/^\.\.?$|^tenant(~|$)|~turn/.test(value),
};

export const aTenant: Rule = {
  expected: 'a string of 1 to 128 characters, where one that a URL would escape counts as its escape',
  accepts: (value) => typeof value === 'string' && value !== '' && value.isWellFormed() && toSlug(value).length <= 128,
};

/** A tenant's name with nothing in it that could end an id's prefix, or a string in a query. */
export function toSlug(tenant: string): string {
  return encodeURIComponent(tenant).replaceAll('~', '%7E');
}

export function toWorkflowId(tenant: string | undefined, id: string): string {
  return tenant === undefined ? id : `tenant~${toSlug(tenant)}~${id}`;
}

/** Like `toWorkflowId`, but throws if the id is too long, with `spare` characters more. */
export function fitWorkflowId(tenant: string | undefined, id: string, spare = 0): string {
  const room = MAX_WORKFLOW_ID_LENGTH - toWorkflowId(tenant, '').length - spare;
  if (id.length <= room) return toWorkflowId(tenant, id);
  throw new PawlError('invalid_argument', `The id is too long. Use at most ${room} characters.`);
}

/** A run's id is all that says whose it is, so the two can never disagree. */
export function tenantOf(workflowId: string): string | undefined {
  const slug = TENANT_ID.exec(workflowId)?.[1];
  try {
    return slug && decodeURIComponent(slug);
  } catch {
    // Pawl did not make this id.
    return undefined;
  }
}

/** What its own tenant's client knows a run by. */
export function idOf(workflowId: string): string {
  return workflowId.replace(TENANT_ID, '');
}

/** The id of a run that is one turn of a conversation. */
export function toTurnId(conversation: string, turn: string): string {
  return conversation + TURN_MARK + turn;
}

/** A tenant's prefix is passed over, as the tenant "turn" or the id "turn~1" would make a mark with it. */
export function parseRunId(id: string): { base: string; turn?: string } {
  const at = id.indexOf(TURN_MARK, TENANT_ID.exec(id)?.[0].length);
  return at < 0 ? { base: id } : { base: id.slice(0, at), turn: id.slice(at + TURN_MARK.length) };
}
