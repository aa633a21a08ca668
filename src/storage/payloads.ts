import { createHash } from 'node:crypto';
import { ExternalStorage, type Payload, type StorageDriver, StorageDriverClaim } from '@temporalio/common';
// The index above this module takes a tenth as long to import as all of the SDK's client.
import {
  decodeReferencePayload,
  isReferencePayload,
} from '@temporalio/common/lib/internal-non-workflow/extstore-helpers';
import proto from '@temporalio/proto';
import { plainBytesOf } from './codec.js';
import type { Keyring } from './keyring.js';
import { NAMES, type Owner, RunStore, runKey } from './run-store.js';
import type { Store, StoreKey } from './store.js';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;

/** What history holds in place of a large payload. With keys, its hash is an alias. */
type Claim = Owner & { sha256: string };

const DRIVER = 'pawl';

/**
 * Has the SDK keep payloads of 256 KiB and more in the store. Without a store, it only explains why it cannot read them.
 * With `workflowType`, other workflows' payloads stay in history, where their own clients look for them.
 */
export class PayloadStorage extends ExternalStorage {
  readonly #store: Store | false | undefined;

  constructor(store: Store | false | undefined, options: { keyring?: Keyring; workflowType?: string }) {
    const driver = driverFor(store || undefined, options.keyring);
    super({
      drivers: [driver],
      driverSelector: ({ target }) =>
        store && (options.workflowType ?? target?.type) === target?.type ? driver : null,
    });
    this.#store = store;
  }

  /** The `store` option that this was made with. A getter keeps a store's own fields out of logs. */
  get store(): Store | false | undefined {
    return this.#store;
  }
}

/** Unlike `instanceof`, this holds for storage from another copy of Pawl. */
export function isPayloadStorage(storage: ExternalStorage): storage is PayloadStorage {
  return 'store' in storage && storage.getDriver(DRIVER) !== null;
}

function driverFor(store: Store | undefined, keyring: Keyring | undefined): StorageDriver {
  return {
    name: DRIVER,
    type: 'pawl.store',
    store({ target, namespace = '', limiter }, payloads) {
      const owner = { namespace: target?.namespace ?? namespace, workflowId: target?.id ?? '-' };
      return Promise.all(
        payloads.map((payload) => limiter.permit(payload, () => offload(store, keyring, owner, payload))),
      );
    },
    retrieve: ({ limiter }, claims) =>
      Promise.all(claims.map((claim) => limiter.permit(claim, () => retrieve(store, claim.claimData as Claim)))),
  };
}

/** Fetches a payload from the store if history holds only a reference to it. Any other payload is given back. */
export async function resolvePayload(store: Store | undefined, payload: Payload): Promise<Payload> {
  const claim = claimOf(payload);
  return claim ? retrieve(store, claim) : payload;
}

/** The name in its run's store that a payload from history refers to, if it refers to one. */
export function referenceOf(payload: Payload): StoreKey | undefined {
  const claim = claimOf(payload);
  return claim && NAMES.payload(claim.sha256);
}

/** The whole store key that a payload from history refers to. It may be under another workflow's id than that of the history. */
export function storeKeyOf(payload: Payload): StoreKey | undefined {
  const claim = claimOf(payload);
  return claim && [...runKey(claim), ...NAMES.payload(claim.sha256)];
}

function claimOf(payload: Payload): Claim | undefined {
  return isReferencePayload(payload) ? (decodeReferencePayload(payload).claimData as Claim) : undefined;
}

/**
 * A payload is named by its content, as the SDK offloads it again whenever it replays the workflow. With keys it has
 * been encrypted by now, each time to other bytes, so the name goes by what is inside.
 */
async function offload(
  store: Store | undefined,
  keyring: Keyring | undefined,
  owner: Owner,
  payload: Payload,
): Promise<StorageDriverClaim> {
  const bytes = PayloadMessage.encode(payload).finish();
  const [alias] =
    keyring?.aliasesOf(Buffer.concat([Buffer.from(JSON.stringify(runKey(owner))), plainBytesOf(keyring, payload)])) ??
    [];
  const sha256 = alias ?? createHash('sha256').update(bytes).digest('hex');
  await new RunStore(store, owner).write(NAMES.payload(sha256), bytes);
  return new StorageDriverClaim({ ...owner, sha256 } satisfies Claim);
}

async function retrieve(store: Store | undefined, claim: Claim): Promise<Payload> {
  return PayloadMessage.decode(await new RunStore(store, claim).read(NAMES.payload(claim.sha256)));
}
