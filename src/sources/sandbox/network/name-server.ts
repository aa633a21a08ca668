import type { Socket } from 'node:dgram';
import dns from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import packets, { type Answer, type Question } from 'dns-packet';
import PQueue from 'p-queue';
import { allowsAddress, type GuardOptions, resolve } from '../../../net/address-guard.js';
import { MAX_HOST_NAMES, MAX_WAITING_QUERIES } from '../bounds.js';

/** What a job was told of a name. It holds until the job ends, so a later answer cannot lead elsewhere. */
export interface Host {
  name: string;
  /** The host's real addresses, which the guard has yet to judge. */
  addresses: readonly string[];
}

const [NO_ERROR, SERVER_FAILURE, NO_SUCH_NAME] = [0, 2, 3];
const TTL_SECONDS = 60;

/** The records that database and mail clients ask for. They hold no addresses, so the names in them come back here. */
const OTHER_RECORDS: Record<string, (name: string) => Promise<unknown[]>> = {
  TXT: (name) => dns.resolveTxt(name),
  SRV: async (name) => (await dns.resolveSrv(name)).map(({ name: target, ...rest }) => ({ ...rest, target })),
  MX: async (name) => (await dns.resolveMx(name)).map(({ priority, exchange }) => ({ preference: priority, exchange })),
};

/**
 * Answers one job's DNS queries by the worker's resolver. Each name gets one IPv4 address that no other name has, so
 * that the relay can tell from a connection which name was meant, and can judge it by that name.
 */
export class NameServer {
  readonly #hosts = new Map<string, Host>();
  readonly #given = new Map<string, string>();
  /** The worker's own look-ups share a few threads with a job's, so a job may hold only one thread. */
  readonly #queries = new PQueue({ concurrency: 1 });
  #socket?: Socket;

  constructor(private readonly guard: GuardOptions) {}

  /** The host that this address was given out for, if it was. */
  hostAt(address: string): Host | undefined {
    return this.#hosts.get(address);
  }

  listen(socket: Socket): void {
    this.#socket = socket.on('error', () => undefined);
    socket.on('message', (query, { port, address }) => {
      if (this.#queries.size >= MAX_WAITING_QUERIES) return;
      const answer = async (): Promise<void> => socket.send(await this.#reply(query), port, address);
      // A packet that is no query gets no reply, and nor does one that outlasts its job.
      this.#queries.add(answer).catch(() => undefined);
    });
  }

  close(): void {
    this.#queries.clear();
    this.#socket?.close();
    this.#socket = undefined;
  }

  async #reply(query: Buffer): Promise<Buffer> {
    const { id, questions: [question] = [] } = packets.decode(query);
    if (!question) throw new Error('The query has no question.');
    const { code, records = [] } = await this.#find(question).catch(({ code }: NodeJS.ErrnoException) => ({
      code: code === 'ENODATA' ? NO_ERROR : code === 'ENOTFOUND' ? NO_SUCH_NAME : SERVER_FAILURE,
      records: [],
    }));
    const answers = records.map((data) => ({ ...question, ttl: TTL_SECONDS, data }) as Answer);
    const flags = packets.RECURSION_DESIRED | packets.RECURSION_AVAILABLE | code;
    return packets.encode({ type: 'response', id, flags, questions: [question], answers });
  }

  async #find({ type, name }: Question): Promise<{ code: number; records?: unknown[] }> {
    // A URL would read other characters as its own syntax, and so mean another host than the one that was asked for.
    if (!/^[\w.-]+$/.test(name) || !URL.canParse(`http://${name}`)) return { code: NO_SUCH_NAME };
    if (type !== 'A') return { code: NO_ERROR, records: await OTHER_RECORDS[type]?.(name) };
    const { hostname } = new URL(`http://${name}`);
    const address = this.#given.get(hostname) ?? (await this.#give(hostname));
    return address ? { code: NO_ERROR, records: [address] } : { code: NO_SUCH_NAME };
  }

  /** A public address is given as it is. Any other has a stand-in, from the range that is set aside for benchmarks. */
  async #give(name: string): Promise<string | undefined> {
    const count = this.#hosts.size;
    if (count >= MAX_HOST_NAMES) throw new Error('The job has looked up too many names.');
    const addresses = await resolve(name, this.guard);
    if (addresses.length === 0) return undefined;
    const real = addresses.find((each) => isIPv4(each) && allowsAddress(each, {}) && !this.#hosts.has(each));
    const address = real ?? `198.19.${count >> 8}.${count & 255}`;
    this.#hosts.set(address, { name, addresses });
    this.#given.set(name, address);
    return address;
  }
}
