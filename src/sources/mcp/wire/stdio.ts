import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { deserializeMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { markNumbers, writeJson } from '../../../json/number-marks.js';
import { type Group, startGroup } from '../../../system/process-group.js';
import { NoEffectError } from '../../../tools/public.js';
import { MAX_MESSAGE_BYTES } from '../bounds.js';
import type { LocalTarget } from '../config/entry.js';
import type { Redact } from '../failures.js';

export interface TransportHooks {
  redact: Redact;
  /** Called when the transport can carry nothing more. */
  onBroken(reason: Error): void;
}

/** Far more is kept than shown, so that a secret at the edge of what is shown is whole when it is looked for. */
const STDERR_KEPT = 32_000;
/** An event keeps only the start of a longer reason, and the last line is the one that matters. */
const STDERR_SHOWN = 400;
/** A child of a server that has exited may hold its pipes open, so their end is awaited only this long. */
const LAST_WORDS_MS = 200;

/** The SDK's own stdio transport ends only the process that it started, which under `npx` is not the server. */
export class GroupTransport implements Transport {
  /** By these two fields the SDK knows a process, whose silence after the probe means an older revision. */
  readonly pid = null;
  readonly stderr = null;
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  #group?: Group;
  #stderr = '';
  #closing?: Promise<void>;
  /** The line that is not yet whole. */
  #line = { text: '', bytes: 0 };

  constructor(
    private readonly target: LocalTarget,
    private readonly hooks: TransportHooks,
  ) {}

  async start(): Promise<void> {
    // Nothing would end a process that was started after `close`.
    if (this.#closing) throw new Error('The connection to the MCP server was closed.');
    const { command, args, env, cwd } = this.target;
    this.#group = startGroup(command, args, { env: { ...getDefaultEnvironment(), ...env }, cwd });
    const { leader } = this.#group;
    await once(leader, 'spawn').catch(({ code }: NodeJS.ErrnoException) => {
      if (cwd && !existsSync(cwd)) throw new Error(`The folder ${cwd} does not exist. Correct "cwd".`);
      const advice = 'Check that it is installed and on the PATH, and that its arguments are in "args"';
      // A whole command line may hold a password anywhere after its first word.
      throw new Error(`The command "${command.replace(/[\s=].*/s, ' …')}" could not be started (${code}). ${advice}.`);
    });
    // A failed write is reported to its own callback, and the exit that follows explains it.
    leader.stdin.on('error', () => undefined);
    leader.stdout.setEncoding('utf8').on('data', (chunk: string) => this.#read(chunk));
    leader.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    const drained = new Promise((resolve) => leader.once('close', resolve));
    leader.once('exit', async (code, signal) => {
      await Promise.race([drained, sleep(LAST_WORDS_MS)]);
      this.hooks.onBroken(this.#explain(signal ? `was ended by ${signal}` : `exited with code ${code}`));
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#group?.leader.stdin;
    const isWritten = await new Promise<boolean>((resolve) =>
      stdin?.writable ? stdin.write(`${writeJson(message)}\n`, (error) => resolve(!error)) : resolve(false),
    );
    if (isWritten) return;
    // A server that fails to start is about to say why.
    if ('method' in message && message.method === 'initialize') await sleep(LAST_WORDS_MS);
    const reason = this.#explain('has stopped reading');
    // Closing fails every request alike, and this one must first be known as unsent.
    setImmediate(() => this.hooks.onBroken(reason));
    // A message counts only once its last byte is written, so the server cannot have acted on this one.
    throw new NoEffectError(reason.message);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const ended = this.#group?.end();
    this.onclose?.();
    await ended;
  }

  #read(chunk: string): void {
    for (const piece of chunk.split(/(?<=\n)/)) {
      const [text, bytes] = [this.#line.text + piece, this.#line.bytes + Buffer.byteLength(piece)];
      const isTooLong = bytes > MAX_MESSAGE_BYTES;
      this.#line = isTooLong || piece.endsWith('\n') ? { text: '', bytes: 0 } : { text, bytes };
      if (isTooLong) this.hooks.onBroken(this.#explain(`sent a message of more than ${MAX_MESSAGE_BYTES} bytes`));
      else if (piece.endsWith('\n')) this.#deliver(text);
    }
  }

  #deliver(line: string): void {
    try {
      this.onmessage?.(deserializeMessage(markNumbers(line)));
    } catch {
      // Many servers print a banner or a log line among their messages.
    }
  }

  #explain(what: string): Error {
    const tail = this.hooks.redact(stripVTControlCharacters(this.#stderr)).trim().slice(-STDERR_SHOWN);
    return new Error(`The MCP server ${what}.${tail && ` Its stderr ends: ${tail}`}`);
  }
}
