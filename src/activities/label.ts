import { getClient } from '@temporalio/activity';
import { tenantOf } from '../core/ids.js';
import { attributesOf, hasSearchAttributes } from '../history/attributes.js';
import type { InputOf } from '../protocol/activities.js';
import type { Label } from '../protocol/search-attributes.js';
import { currentExecution } from './context.js';
import type { Host } from './host.js';

/** The search attributes of a run that Pawl's client did not start. A workflow cannot ask whether they exist. */
export async function label(_: Host, run: InputOf<'pawl.label'>): Promise<Label[]> {
  const tenant = tenantOf(currentExecution().workflowId);
  return (await hasSearchAttributes(getClient())) ? attributesOf({ ...run, tenant }) : [];
}
