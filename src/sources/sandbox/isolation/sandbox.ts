import type { Guard } from '../../../net/address-guard.js';
import type { Group } from '../../../system/process-group.js';
import { MAX_FILE_BYTES, MB } from '../bounds.js';
import type { Variables } from '../variables.js';

/** A way of running jobs. A back end implements this, and is chosen in `openSandbox`. */
export interface Sandbox {
  /** What one back end has built is of no use to another, so this is part of a build's key. */
  readonly name: string;
  /** The paths at which a job sees the folders of a build. */
  view(folders: Folders): Folders;
  start(job: Job): Promise<Running>;
  /** Throws, with what to do, unless a job can be given the network. */
  checkNetwork?(): Promise<void>;
}

/** The two folders of a build. */
export interface Folders {
  /** A copy of the tool's own, where commands start. */
  tool: string;
  /** What is installed for it, such as Python's virtual environment. */
  env: string;
}

export interface Job {
  /** For `/bin/sh`. */
  command: string;
  folders: Folders;
  /** Whether the job may change `folders`. */
  isBuild: boolean;
  /** Other paths of the host that it may read. */
  mounts: readonly string[];
  /** The back end adds `HOME` and `TMPDIR`, which name the scratch folder. These must stay off every command line. */
  variables: Variables;
  /** What it may reach. Without this it has no network. */
  network?: Guard;
  memoryMb: number;
  scratchMb: number;
}

/** `end` must leave none of the job's processes. */
export interface Running extends Group {
  /** Once the leader has exited, whether that was before the command had begun. */
  failedToStart?(): Promise<boolean>;
  /** Why a connection was refused, if the guard refused one. */
  refusal?(): string | undefined;
}

export const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** Node gives a child a socket for its input, and a program cannot open that as `/dev/stdin`. So `cat` makes it a pipe. */
export function shellArguments({ command }: Job): string[] {
  return ['/bin/sh', '-c', '/bin/cat | eval "$1"', 'sh', command];
}

/** For `prlimit`. Node and Go reserve far more address space than they use, so the limit is on what is writable. */
export function limitArguments({ memoryMb }: Job): string[] {
  return [`--data=${memoryMb * MB}`, `--fsize=${MAX_FILE_BYTES}`, '--core=0'];
}
