/** Chooses a tool's sandbox, and the network that each of its jobs gets there. */
import type { GuardOptions } from '../../../net/address-guard.js';
import { mistake } from '../../../options/rules.js';
import type { PocketOptions } from '../options.js';
import type { Sandbox, SandboxNetwork } from '../sandbox.js';
import { bubblewrap } from './bubblewrap.js';
import { NO_SANDBOX } from './no-sandbox.js';
import { withTrial } from './trial.js';

type Guarded = Extract<SandboxNetwork, { kind: 'guarded' }>;

/** A sandbox, and what a tool's options let its jobs reach. */
export interface Isolation {
  sandbox: Sandbox;
  guard: GuardOptions;
  /** Whether the user has accepted a network with no guard. */
  mayBeOpen: boolean;
  /** Throws, with what to do, unless the sandbox can run jobs of this kind. A kind that has passed is not tried again. */
  check(kind: SandboxNetwork['kind']): Promise<void>;
}

export function chooseIsolation({
  sandbox: given = 'bubblewrap',
  allow,
  allowPrivate,
  resolver,
}: PocketOptions): Isolation {
  const sandbox = given === 'bubblewrap' ? bubblewrap() : given === 'none' ? NO_SANDBOX : withTrial(given);
  const passed = new Set<SandboxNetwork['kind']>();
  return {
    sandbox,
    guard: { allow, allowPrivate, resolver },
    mayBeOpen: given === 'none' || allowPrivate === true,
    async check(kind) {
      if (!passed.has(kind)) await sandbox.check?.(kind);
      passed.add(kind);
    },
  };
}

/** The network of a tool's calls. It throws if the sandbox could only give them more than they may have, or none. */
export function networkOfCalls(subject: string, isolation: Isolation, isOnline: boolean): SandboxNetwork {
  const network = isOnline ? online(isolation) : offline(isolation);
  if (network) return network;
  const { name, networks } = isolation.sandbox;
  const options = isOnline ? '{ allowPrivate: true }' : '{ network: true, allowPrivate: true }';
  const accept = networks.includes('open') ? `, or pass ${options} to let the program reach every address` : '';
  const fault = isOnline
    ? `its calls need a network that keeps them from private addresses, and the sandbox "${name}" has none`
    : `its calls must have no network, and the sandbox "${name}" cannot take it away`;
  throw mistake(subject, `${fault}. Use another sandbox${accept}`);
}

/**
 * The network of a build, which gets none sooner than too much. Only a sandbox that has no other way gives it more than
 * it needs, and then no more than `networkOfCalls` has let the tool's calls have.
 */
export function networkOfBuild(isolation: Isolation, needs?: Pick<Guarded, 'allow' | 'indexes'>): SandboxNetwork {
  return (needs && online(isolation, needs)) ?? offline(isolation) ?? online(isolation) ?? { kind: 'none' };
}

function offline({ sandbox }: Isolation): SandboxNetwork | undefined {
  return sandbox.networks.includes('none') ? { kind: 'none' } : undefined;
}

function online(
  { sandbox, guard, mayBeOpen }: Isolation,
  { allow, indexes }: Pick<Guarded, 'allow' | 'indexes'> = { allow: [], indexes: [] },
): SandboxNetwork | undefined {
  if (sandbox.networks.includes('guarded')) {
    const { allowPrivate = false, resolver } = guard;
    return { kind: 'guarded', allow: [...(guard.allow ?? []), ...allow], allowPrivate, indexes, resolver };
  }
  return mayBeOpen && sandbox.networks.includes('open') ? { kind: 'open' } : undefined;
}
