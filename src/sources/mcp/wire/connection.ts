import { messageOf } from '../../../errors/errors.js';
import type { JsonObject } from '../../../json/values.js';
import { readVersion } from '../../../system/version.js';
import { MAX_TIMER_MS, withinTime } from '../../../system/within-time.js';
import { NoEffectError } from '../../../tools/tool-error.js';
import { CONNECT_MS, PING_MS } from '../bounds.js';
import type { Endpoint } from '../config/endpoint.js';
import { isExpiry, StatusError } from '../failures.js';
import { exchange } from './exchange.js';
import { Client, ErrorCode, McpError, ResultSchema, ToolListChangedNotificationSchema, type Transport } from './sdk.js';
import type { Hooks } from './stdio.js';
import { closeTransport, openTransport } from './transports.js';

interface Events extends Pick<Hooks, 'redact'> {
  onToolsChanged(): void;
  /** It is called once, when the connection can take no new request. Those in flight may still finish. */
  onLost(reason: unknown): void;
  onClosed(): void;
}

/** The SDK's own limit cannot be switched off. */
const NEVER_MS = MAX_TIMER_MS;
/** How a server that has only the older transport answers the newer one. */
const SSE_STATUSES = [400, 404, 405];

/** One session with a server, from its handshake to its end. */
export class Connection {
  #client?: Client;
  #transport?: Transport;
  readonly #inFlight = new Set<Promise<unknown>>();
  /** It is set from when a request is given up until the server next answers. */
  #hangTimer?: NodeJS.Timeout;
  #isLost = false;
  #isOpen = false;
  #closing?: Promise<void>;
  /** Its reason is why the connection ended. */
  readonly #ended = new AbortController();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly events: Events,
  ) {}

  /** Gives what the server says of itself. */
  async open(): Promise<string> {
    const timeoutError = (): Error => new Error(`The MCP server did not answer within ${CONNECT_MS} ms.`);
    try {
      const limits = { timeoutMs: CONNECT_MS, timeoutError, signal: this.#ended.signal };
      const client = await withinTime(() => this.#shakeHands(), limits);
      this.#isOpen = true;
      const { description, title, name = '' } = client.getServerVersion() ?? {};
      return description || client.getInstructions() || title || name;
    } catch (error) {
      void this.close(error);
      throw error;
    }
  }

  async request(method: string, params: JsonObject, signal: AbortSignal): Promise<Record<string, unknown>> {
    const client = this.#client;
    if (!client || this.#closing) throw new NoEffectError(messageOf(this.#ended.signal.reason));
    const answer = exchange(signal, (options) =>
      client.request({ method, params }, ResultSchema, { ...options, timeout: NEVER_MS }),
    );
    this.#inFlight.add(answer);
    try {
      return await answer;
    } catch (error) {
      if (isExpiry(error)) this.#lose(error);
      const code = error instanceof McpError ? error.code : undefined;
      // Some servers have tools and do not declare them, so one that declares none is still asked.
      const hasNoTools = code === ErrorCode.MethodNotFound && !client.getServerCapabilities()?.tools;
      if (hasNoTools && method === 'tools/list') return { tools: [] };
      // The SDK says only "Connection closed".
      throw this.#closing && code === ErrorCode.ConnectionClosed ? this.#ended.signal.reason : error;
    } finally {
      this.#inFlight.delete(answer);
      if (signal.aborted) this.#watchForHang(client);
      else this.#stopWatching();
      // Closing sooner would leave the other calls' outcomes unknown, when each is about to learn its own.
      if (this.#inFlight.size === 0 && this.#isLost) void this.close();
    }
  }

  /** It never rejects. */
  close(reason: unknown = new Error('The connection to the MCP server was closed.')): Promise<void> {
    // The transport reports its own closing, which leads back here, so it must begin after this assignment.
    this.#closing ??= Promise.resolve()
      .then(() => this.#transport && closeTransport(this.#transport))
      .catch(() => undefined)
      .then(() => this.events.onClosed());
    this.#ended.abort(reason);
    this.#lose(reason);
    return this.#closing;
  }

  /** Nothing else ends a process that has hung. A remote server is not Pawl's to restart. */
  #watchForHang(client: Client): void {
    if (this.endpoint.type !== 'stdio' || this.#hangTimer) return;
    // A server that does one thing at a time cannot answer before it has finished these.
    const earlier = Promise.allSettled(this.#inFlight);
    const timer = setTimeout(async () => {
      await earlier;
      if (this.#hangTimer === timer) void this.close(new Error('The MCP server has hung, so it was ended.'));
    }, PING_MS).unref();
    this.#hangTimer = timer;
    // An error is an answer too.
    const onAnswer = (): void => this.#stopWatching();
    client.ping({ timeout: NEVER_MS }).then(onAnswer, onAnswer);
  }

  #stopWatching(): void {
    clearTimeout(this.#hangTimer);
    this.#hangTimer = undefined;
  }

  #lose(reason: unknown): void {
    if (this.#isLost) return;
    this.#isLost = true;
    this.events.onLost(reason);
  }

  async #shakeHands(): Promise<Client> {
    try {
      return await this.#connect(this.endpoint);
    } catch (error) {
      const { endpoint } = this;
      if (endpoint.type !== 'http' || !(error instanceof StatusError && SSE_STATUSES.includes(error.status)))
        throw error;
      return this.#connect({ ...endpoint, type: 'sse' }).catch((second: unknown) => {
        throw new Error(`Neither transport works, so check the "url". ${messageOf(second)}. ${error.message}`);
      });
    }
  }

  async #connect(endpoint: Endpoint): Promise<Client> {
    this.#ended.signal.throwIfAborted();
    const client = new Client({ name: 'pawl', version: readVersion() });
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.events.onToolsChanged());
    this.#client = client;
    this.#transport = openTransport(endpoint, { redact: this.events.redact, onBroken: (why) => void this.close(why) });
    // The SDK also closes a transport whose handshake failed, and then another may yet be tried.
    client.onclose = () => this.#isOpen && this.#client === client && void this.close();
    await client.connect(this.#transport, { timeout: NEVER_MS });
    return client;
  }
}
