/** The contract that every sandbox keeps. */
import { isObject } from '../../json/values.js';
import { aBoolean, aFunction, aName, findFault, type Rule, required } from '../../options/rules.js';

/** A way of running a `pocketTool`'s builds and calls apart from the worker. */
export interface Sandbox {
  /** The name appears in messages and in a build's cache key. Change it when old builds would no longer run. */
  readonly name: string;
  /** The kinds of network that the sandbox can hold a job to. It is never given a job of another kind. */
  readonly networks: readonly SandboxNetwork['kind'][];
  /**
   * Whether a job can change nothing that outlasts it, but through its writable mounts and its network. Only then is a
   * call with no network taken to have no effects, and retried. Default: `false`, so every call is `atMostOnce`.
   */
  readonly isolatesHost?: boolean;
  /** Where jobs see the program's files and what its build installs. By default, at their paths on the worker. */
  readonly folders?: { tool: string; env: string };
  /** Called before a tool's first job of each kind. It throws, with what to do, if no such job could run here. */
  check?(network: SandboxNetwork['kind']): Promise<void>;
  /**
   * Runs a job, and settles once none of its processes is left. A `NoEffectError` vouches that the command never
   * began, so the call is tried again. After any other error, the call may have taken effect.
   */
  run(job: SandboxJob): Promise<SandboxExit>;
}

/** One build or one call. */
export interface SandboxJob {
  /** The program and its arguments, which hold no secret. It needs `/bin/sh` and `/bin/cat`. */
  command: readonly [string, ...string[]];
  /** Where the command starts, as the job sees it. */
  cwd: string;
  /**
   * All of the command's stdin. It holds the job's environment variables too, which the command sets for itself, so do
   * not log it. Pass on none of the worker's variables, and let `HOME` and `TMPDIR` name an empty, writable folder.
   */
  input: string;
  /** The worker's files and folders that the job needs, in the order in which to mount them. */
  mounts: readonly { source: string; target: string; isWritable: boolean }[];
  network: SandboxNetwork;
  /** The limit on each process's memory. */
  memoryMb: number;
  /** The limit on the size of the writable folder. */
  scratchMb: number;
  /** Kill all of the job's processes when this aborts: the job is out of time, cancelled, or has printed too much. */
  signal: AbortSignal;
  /** Takes output as it comes. Pawl bounds it, decodes it and takes secrets out of it. */
  onStdout(chunk: Uint8Array | string): void;
  onStderr(chunk: Uint8Array | string): void;
}

/** What a job may reach. A sandbox may give less, but never more. */
export type SandboxNetwork =
  /** Nothing outside the job, not even the worker's loopback. */
  | { kind: 'none' }
  /** Public addresses, and what these fields add. */
  | {
      kind: 'guarded';
      /** Host names, addresses and CIDR ranges, on any port. */
      allow: readonly string[];
      /** Every address. */
      allowPrivate: boolean;
      /** A build's package indexes and proxies, each on its own port only. An IPv6 address has its brackets. */
      indexes: readonly { host: string; port: number }[];
      /** The tool's `resolver` option. */
      resolver?: (hostname: string) => Promise<readonly string[]>;
    }
  /** All that the sandbox's host can reach. Only a tool with `allowPrivate` gets this. */
  | { kind: 'open' };

export interface SandboxExit {
  /** The exit code, as a shell gives it. For a command that was killed, 128 plus the signal's number, or `null`. */
  code: number | null;
  /** Why a connection was refused, if the sandbox knows. The model reads this if the program fails. */
  refusal?: string;
}

const NETWORK_KINDS: readonly unknown[] = ['none', 'guarded', 'open'] satisfies Sandbox['networks'];

const isAbsolute = (path: unknown): boolean => typeof path === 'string' && /^\/[^:\0]+$/.test(path);

const RULES: Record<keyof Sandbox, Rule> = {
  name: required(aName),
  networks: required({
    expected: 'a list of the kinds of network that it can enforce, from "none", "guarded" and "open"',
    accepts: (value) => Array.isArray(value) && value.length > 0 && value.every((kind) => NETWORK_KINDS.includes(kind)),
  }),
  isolatesHost: aBoolean,
  folders: {
    expected: '{ tool, env }, two different absolute paths with no colon',
    accepts: (value) => isObject(value) && isAbsolute(value.tool) && isAbsolute(value.env) && value.tool !== value.env,
  },
  check: aFunction,
  run: required(aFunction),
};

/** Says what is wrong with a user's sandbox, if anything is. It may be an instance of a class, with other fields. */
export function findSandboxFault(sandbox: object): string | undefined {
  return findFault(Object.fromEntries(Object.keys(RULES).map((key) => [key, Reflect.get(sandbox, key)])), RULES);
}
