/** Applies a connector's options to one listing, and finds the options that miss their aim. */

import { findPath } from '../../json/fields.js';
import { asNode, schemasIn } from '../../json/schema.js';
import type { JsonObject } from '../../json/values.js';
import { preview } from '../../text/fit.js';
import type { Connector, ToolListing } from '../source.js';
import type { Tool } from '../tool.js';
import { type Driver, type Listing, type Operation, schemaOf } from './driver.js';
import { toToolName } from './names.js';
import { operationTool } from './operation-tool.js';
import { type ConnectorOptions, joinPolicies, type OperationOptions } from './options.js';

/** `mistakes` are the options that cannot be what the user meant. */
export type CheckedListing = ToolListing & { mistakes: string[] };

/** Shorter names differ by one letter on purpose. */
const MIN_MISSPELT_LENGTH = 6;

export function toToolListing(
  connector: Connector,
  driver: Driver,
  listing: Listing,
  { tools: given = {}, ...general }: ConnectorOptions,
): CheckedListing {
  const byName = new Map(Object.entries(given));
  const chosen = listing.operations.flatMap((operation) => {
    const own = byName.get(operation.name);
    if (own === false) return [];
    const options = joinPolicies<OperationOptions>(general, own);
    const tool = operationTool(driver, operation, { ...options, name: own?.name ?? toToolName(operation.name) });
    Object.assign(tool.internals, { source: `${connector.kind}:${connector.name}`, connector });
    return { operation, own, tool, idlePins: findIdlePins(own, [operation]) };
  });

  const { faults: left = [], missing = [] } = listing;
  const names = new Set([...listing.operations.map(({ name }) => name), ...left.map(({ operation }) => operation)]);
  const advice = `Correct it to one of: ${preview([...names].join(', '), 300)}`;
  const idleKeys = [...byName.keys()].filter((key) => !names.has(key));
  const idlePins = findIdlePins(general, listing.operations);
  const pinMistake = (key: string, where: string): string =>
    `"pin" names "${key}", which is not a field of ${where}. Correct the name.`;
  const mistakes = [
    ...missing.map(({ reason }) => reason),
    ...idleKeys.map((key) => `"tools" names "${key}". ${advice}`),
    ...chosen.flatMap(({ operation, own, tool }) =>
      (own?.attempts ?? 1) > 1 && tool.internals.policy.atMostOnce
        ? `"${operation.name}" has "attempts", but is not known to be safe to repeat. If it is, add "idempotent: true".`
        : [],
    ),
    ...findTwins(chosen.map(({ tool }) => tool)).map((name) => `two of its tools are named "${name}". Rename one.`),
    ...idlePins.map((key) => pinMistake(key, 'any of its tools')),
    ...chosen.flatMap((each) => each.idlePins.map((key) => pinMistake(key, `"${each.operation.name}"`))),
  ];

  // A mistake that shows only after start-up stops nothing, so the tools that it may leave unguarded are held back.
  const idleNames = [...idleKeys, ...missing.map(({ name }) => name)];
  const withheld = chosen.filter(
    ({ operation, own, idlePins: ownIdlePins }) =>
      ownIdlePins.length > 0 ||
      (!own && idleNames.some((name) => isMisspelling(name, operation.name))) ||
      idlePins.some((key) => fieldsOf(operation).some((field) => isMisspelling(key.replace(/.*\./, ''), field))),
  );
  const faults = [
    ...left
      .filter(({ operation }) => byName.get(operation) !== false)
      .map(({ operation: tool, reason }) => ({ tool, reason })),
    ...mistakes.map((reason) => ({ reason })),
    ...withheld.map(({ operation }) => ({
      tool: operation.name,
      reason: 'It is left out, as an option that matches nothing may be meant for it. Correct or remove that option.',
    })),
  ];
  const tools = chosen.filter((each) => !withheld.includes(each)).map(({ tool }) => tool);
  return { tools, mistakes, faults: faults.map((fault) => ({ connector: connector.name, ...fault })) };
}

/** Whether two names differ only in case and separators, and by one letter more, less, wrong or out of place. */
function isMisspelling(...names: [string, string]): boolean {
  const [a = '', b = ''] = names.map((name) => name.toLowerCase().replace(/[\s_.-]/g, ''));
  if (a === b || Math.max(a.length, b.length) < MIN_MISSPELT_LENGTH) return a === b;
  let at = 0;
  while (a[at] === b[at]) at++;
  const [x, y] = [a.slice(at), b.slice(at)];
  return [x.slice(1), x].includes(y.slice(1)) || x.slice(1) === y || `${x[1]}${x[0]}${x.slice(2)}` === y;
}

function findTwins(tools: readonly Tool[]): string[] {
  const seen = new Set<string>();
  return tools.map(({ name }) => name).filter((name) => seen.size === seen.add(name).size);
}

function findIdlePins(options: OperationOptions | undefined, operations: readonly Operation[]): string[] {
  return Object.keys(options?.pin ?? {}).filter(
    (key) => !operations.some((each) => findPath(schemaOrEmpty(each), key)),
  );
}

function fieldsOf(operation: Operation): string[] {
  return schemasIn(schemaOrEmpty(operation)).flatMap(({ properties }) => Object.keys(asNode(properties)));
}

/** A schema that cannot be made is reported when its tool is offered. */
function schemaOrEmpty(operation: Operation): JsonObject {
  try {
    return schemaOf(operation);
  } catch {
    return {};
  }
}
