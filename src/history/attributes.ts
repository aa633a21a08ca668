/** Pawl's search attributes, which a namespace may lack. */
import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { SearchAttributePair } from '@temporalio/common';
import { toSlug } from '../core/ids.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { GRPC, grpcCodeOf } from './grpc.js';

type RunOwner = { agent?: string; tenant?: string; user?: string };

/** The attributes that say whose a run is. No value holds a quote or backslash, so all are safe in a query. */
export function keywordsOf({ agent, tenant, user }: RunOwner): SearchAttributePair[] {
  return [
    { key: SEARCH_ATTRIBUTES.agent, value: agent },
    { key: SEARCH_ATTRIBUTES.tenant, value: tenant && toSlug(tenant) },
    { key: SEARCH_ATTRIBUTES.user, value: user && createHash('sha256').update(user).digest('hex').slice(0, 32) },
  ].flatMap(({ key, value }) => (value ? { key, value } : []));
}

/** The attributes that a run begins with. */
export function attributesOf(run: RunOwner): SearchAttributePair[] {
  return [...keywordsOf(run), { key: SEARCH_ATTRIBUTES.waiting, value: false }];
}

/** Asks by using them in a query, since listing a namespace's attributes takes an operator's rights. */
export async function hasSearchAttributes(client: Client): Promise<boolean> {
  const terms = Object.values(SEARCH_ATTRIBUTES).map(({ name, type }) => `${name} = ${type === 'BOOL' ? true : '"-"'}`);
  try {
    await client.workflow.count(['WorkflowId = "-"', ...terms].join(' AND '));
    return true;
  } catch (error) {
    const code = grpcCodeOf(error);
    if (code === GRPC.invalidArgument || code === GRPC.permissionDenied) return false;
    throw error;
  }
}
