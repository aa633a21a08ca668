/** The worker processes. */
import { launch } from '../support/processes.js';

const SIZE = 2;

/**
 * If the test's process dies with no time to clean up, a frozen worker could not notice. So a shell in the worker's
 * group, which is never frozen, kills the group once either of the two is gone.
 */
const GUARD = '(while kill -0 $PPID && kill -0 $$; do sleep 1; done; kill -9 0) >/dev/null 2>&1 & exec "$0" "$@"';

export class Fleet {
  private readonly workers: ReturnType<typeof launch>[] = [];
  /** The last words of each worker that ended without being killed. */
  readonly crashes: string[] = [];

  constructor(private readonly env: Record<string, string>) {}

  get pids(): number[] {
    return this.workers.map(({ child }) => child.pid);
  }

  async start(): Promise<void> {
    await Promise.all(Array.from({ length: SIZE }, (_, place) => this.startAt(place)));
  }

  /** Kills a worker, and resolves once its replacement is polling. */
  async replace(pid: number): Promise<void> {
    const place = this.pids.indexOf(pid);
    await this.workers[place].end('SIGKILL');
    await this.startAt(place);
  }

  signal(pid: number, signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.workers[this.pids.indexOf(pid)].child.kill(signal);
  }

  /** SIGKILL ends a frozen process too. */
  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.end('SIGKILL')));
  }

  private async startAt(place: number): Promise<void> {
    const command = [process.execPath, '--import', 'tsx', 'test/chaos/worker.ts'];
    const worker = launch('/bin/sh', ['-c', GUARD, ...command], { env: this.env });
    this.workers[place] = worker;
    void worker.exited.then(({ output }) => {
      if (worker.child.signalCode !== 'SIGKILL') this.crashes.push(output.slice(-2_000));
    });
    await worker.printed(/polling\n/);
  }
}
