import { fitWorkflowId, parseRunId } from '../core/ids.js';

/** Where a run is found. */
export interface RunAddress {
  /** The id by which its client knows the run. */
  id: string;
  tenant?: string;
  workflowId: string;
  /** The turn's id, if the run is one turn of a conversation. */
  turn?: string;
}

/** The tenant's prefix goes before any id at all, so no id leads out of a tenant. */
export function addressOf(tenant: string | undefined, id: string): RunAddress {
  const { base, turn } = parseRunId(id);
  return { id, tenant, workflowId: fitWorkflowId(tenant, base), turn };
}
