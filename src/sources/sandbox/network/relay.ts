import { Socket as DatagramSocket } from 'node:dgram';
import { connect, isIPv6, Server, type Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { setImmediate as afterReads, setTimeout as sleep } from 'node:timers/promises';
import {
  AddressError,
  allowsAddress,
  allowsName,
  type Guard,
  hostOf,
  isLoopback,
  isTrusted,
  pinnedOptions,
} from '../../../net/address-guard.js';
import { MAX_CONNECTIONS } from '../bounds.js';
import type { SandboxNetwork } from '../sandbox.js';
import { NameServer } from './name-server.js';

/** How long a job's last bytes have to leave, once the job has ended. */
const FLUSH_MS = 1_000;
/** Node would give up on an address after 250 ms, which is too soon for a distant server. */
const NEXT_ADDRESS_MS = 2_000;
const FIRST_BYTES_MS = 3_000;
const LOCALHOST = ['127.0.0.1', '::1'];

/** Makes the connections that one job asks for, if the guard allows them. The job has no other way out. */
export class Relay {
  /** The guard's words, if it has refused a connection. */
  refusal?: string;

  readonly #guard: Guard;
  readonly #names: NameServer;
  /** Each connection from the job, with the moment at which all that the job wrote to it has left. */
  readonly #flushes = new Map<Socket, Promise<void>>();
  /** The connections onward. One can outlast the job's end of it, if its server has stopped reading. */
  readonly #outers = new Set<Socket>();
  #server?: Server;
  #isClosed = false;

  constructor({ indexes, ...options }: Extract<SandboxNetwork, { kind: 'guarded' }>) {
    this.#guard = { ...options, trusted: indexes.map(({ host, port }) => originOf(host, port)) };
    this.#names = new NameServer(this.#guard);
  }

  /** Whether the guard may allow some address of the worker's loopback. A range counts by its first address. */
  get sharesLoopback(): boolean {
    const { allow = [], trusted = [] } = this.#guard;
    const named = [...allow.map((entry) => entry.replace(/\.?(\/.*)?$/, '')), ...trusted.map(hostOf)];
    return named.some(isLoopback) || LOCALHOST.some((address) => allowsAddress(address, this.#guard));
  }

  /** Takes a socket from the job's network. */
  adopt(socket: unknown): void {
    if (socket instanceof DatagramSocket) this.#names.listen(socket);
    if (socket instanceof Server) {
      this.#server = socket.on('error', () => undefined).on('connection', (inner) => this.#accept(inner));
      socket.maxConnections = MAX_CONNECTIONS;
    }
    // A job that is stopped as it starts may still have its sockets on their way.
    if (this.#isClosed) void this.close();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#names.close();
    // A program may connect, write and exit before the worker has accepted its connection.
    await afterReads();
    this.#server?.close();
    const flushing = new AbortController();
    await Promise.race([Promise.all(this.#flushes.values()), sleep(FLUSH_MS, undefined, flushing)]);
    flushing.abort();
    for (const socket of [...this.#flushes.keys(), ...this.#outers]) socket.destroy();
  }

  #accept(inner: Socket): void {
    inner.allowHalfOpen = true;
    inner.setNoDelay().on('error', () => undefined);
    const flushed = this.#forward(inner).catch((error: unknown) => {
      if (error instanceof AddressError) this.refusal ??= error.message;
      reset(inner);
    });
    this.#flushes.set(inner, flushed);
    inner.on('close', () => void flushed.then(() => this.#flushes.delete(inner)));
  }

  async #forward(inner: Socket): Promise<void> {
    // A diverted connection has the job's destination as its local end.
    const { localAddress = '', localPort: port = 0 } = inner;
    const address = localAddress.replace(/^::ffff:(?=.*\.)/, '');
    const known = this.#names.hostAt(address);
    const url = originOf(known?.name ?? this.#spell(address, port), port);
    const guard = known ? { ...this.#guard, resolver: async () => known.addresses } : this.#guard;
    const pinned = await pinnedOptions(url, guard);
    if (inner.destroyed) return;
    const options = { host: hostOf(url), port, allowHalfOpen: true, noDelay: true, keepAlive: true };
    const outer = connect({ ...pinned, ...options, autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_MS });
    this.#outers.add(outer.on('close', () => this.#outers.delete(outer)));
    // A clean end in place of a reset would pass off half a reply as a whole one.
    outer.on('error', () => reset(inner.unpipe(outer)));
    inner.on('close', () => (inner.readableEnded && inner.writableFinished) || outer.destroy());
    inner.pipe(outer).pipe(inner);
    await finished(outer, { readable: false });
  }

  /** A job finds `localhost` in its own hosts file, so the name server never hears of that name. */
  #spell(address: string, port: number): string {
    const isNamed = allowsName('localhost', this.#guard) || isTrusted(originOf('localhost', port), this.#guard);
    if (isNamed && LOCALHOST.includes(address)) return 'localhost';
    return isIPv6(address) ? `[${address}]` : address;
  }
}

/** The relay knows no protocol, so the origins that it is to trust must be written by this function too. */
function originOf(host: string, port: number): URL {
  return new URL(`http://${host}:${port}`);
}

/**
 * Node's `fetch` misses a reset that comes before its first request, and its process then exits as if all were well.
 * So the reset waits for the job's first bytes, though not for ever, as in some protocols the server speaks first.
 */
function reset(socket: Socket): void {
  function now(): void {
    // A socket that is already shutting down cannot be reset.
    if (socket.writableEnded) socket.destroy();
    else if (!socket.destroyed) socket.resetAndDestroy();
  }
  if (socket.bytesRead > 0 || socket.readableEnded) now();
  else socket.setTimeout(FIRST_BYTES_MS, now).once('data', now).once('end', now).resume();
}
