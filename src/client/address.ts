import { PawlError } from '../core/errors.js';
import { MAX_WORKFLOW_ID_LENGTH, parseRunId, toWorkflowId } from '../core/ids.js';

/** Where a run is found. */
export interface Address {
  /** What its client knows it by. */
  id: string;
  tenant?: string;
  workflowId: string;
  /** Set if the run is one turn of a conversation. */
  turn?: string;
}

/** The tenant's prefix goes before any id at all, so no id leads out of a tenant. */
export function addressOf(tenant: string | undefined, id: string): Address {
  const { base, turn } = parseRunId(id);
  const workflowId = toWorkflowId(tenant, base);
  if (workflowId.length <= MAX_WORKFLOW_ID_LENGTH) return { id, tenant, workflowId, turn };
  const room = MAX_WORKFLOW_ID_LENGTH - toWorkflowId(tenant, '').length;
  throw new PawlError('invalid_argument', `The id is too long. Use at most ${room} characters.`);
}
