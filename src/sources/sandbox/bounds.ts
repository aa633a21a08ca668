/** The limits that hold for programs. */
export const MB = 1024 * 1024;

export const MAX_MANIFEST_BYTES = MB;
export const MAX_FOLDER_BYTES = 200 * MB;
export const MAX_FOLDER_ENTRIES = 20_000;
/** Linux takes at most 128 KiB in one argument or variable. */
export const MAX_ARGUMENT_BYTES = 100_000;
export const MAX_VARIABLES = 200;
export const MAX_MOUNTS = 100;

/** All the sandboxed tools of a process share this limit. A worker has more slots than a host has room for. */
export const MAX_RUNNING_PROGRAMS = 100;
/** Threads count as processes, and Node and Go start one for each core. */
export const MAX_PROCESSES = 1_024;
const MAX_FILE_BYTES = 4_096 * MB;
/** The worker holds two sockets for each connection that a job has open. */
export const MAX_CONNECTIONS = 512;
export const MAX_HOST_NAMES = 10_000;
export const MAX_WAITING_QUERIES = 1_024;
/** How much of the end of a stream an error quotes. */
export const TAIL_LENGTH = 2_000;

/** A program's output is limited to as much of a result as a store keeps. */
export const MAX_OUTPUT_LENGTH = 32_000_000;

export const CALL_LIMITS = { memoryMb: 1_024, scratchMb: 256, outputLength: 4_000_000 };
export const BUILD_LIMITS = { memoryMb: 4_096, scratchMb: 4_096, timeoutMs: 600_000 };
export const MAX_BUILD_MS = 3_600_000;
export const GIT_TIMEOUT_MS = 300_000;
/** How long a program has to show that it works. */
export const PROBE_TIMEOUT_MS = 30_000;

/** The only folders of the system's in which a job finds programs. */
export const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** The flags of `prlimit`. Node and Go reserve far more address space than they use, so only writable memory counts. */
export function toLimitFlags(memoryMb: number): string[] {
  return [`--data=${memoryMb * MB}`, `--fsize=${MAX_FILE_BYTES}`, '--core=0'];
}
