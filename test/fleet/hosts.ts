/** The fleet's processes: `pawl worker` and `pawl serve`, each with folders of its own. */
import { mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gate } from '../support/harness.js';
import { launch } from '../support/processes.js';

export const PLACES = ['worker-1', 'server-1', 'worker-2', 'server-2', 'worker-3'] as const;
export type Place = (typeof PLACES)[number];
export type Build = 'old' | 'new';

const FOLDERS = ['home', 'tmp', 'work'];

export class Hosts {
  /** Every process that has been started. */
  readonly all: Host[] = [];
  private readonly current = new Map<Place, Promise<Host>>();
  private isClosed = false;

  constructor(
    private readonly root: string,
    private readonly env: Record<string, string>,
  ) {}

  async start(): Promise<void> {
    for (const place of PLACES) this.current.set(place, this.startAt(place, 'old'));
    await Promise.all(this.current.values());
  }

  /** Stops a process as a supervisor does, and resolves once the new build has taken its place. */
  async upgrade(place: Place): Promise<void> {
    const old = await this.at(place);
    const next = old.stop().then(() => this.startAt(place, 'new'));
    this.current.set(place, next);
    await next;
  }

  /** Waits while the place is empty. */
  at(place: Place): Promise<Host> {
    return this.current.get(place);
  }

  withPid(pid: number): Host {
    return this.all.findLast(({ program }) => program.child.pid === pid);
  }

  /** Each process's folders are under the root, and began empty. */
  filesWritten(): string[] {
    return this.all.flatMap(({ name }) =>
      FOLDERS.flatMap((folder) => readdirSync(join(this.root, name, folder)).map((file) => join(name, folder, file))),
    );
  }

  async kill(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.all.map(({ program }) => program.end('SIGKILL')));
  }

  private async startAt(place: Place, build: Build): Promise<Host> {
    if (this.isClosed) throw new Error('The fleet has been stopped.');
    const host = new Host(place, build, this.root, this.env);
    this.all.push(host);
    await host.untilReady();
    process.stdout.write(`${new Date().toISOString().slice(11, 19)} ${place} is up on the ${build} build.\n`);
    return host;
  }
}

export class Host {
  readonly name: string;
  readonly program: ReturnType<typeof launch>;
  /** Opens once it has been sent SIGTERM. */
  readonly stopping = gate();
  signalledAtMs?: number;
  url?: string;
  stoppedInMs?: number;

  constructor(
    readonly place: Place,
    readonly build: Build,
    root: string,
    env: Record<string, string>,
  ) {
    this.name = `${place}-${build}`;
    const [HOME, TMPDIR, cwd] = FOLDERS.map((folder) => join(root, this.name, folder));
    for (const folder of [HOME, TMPDIR, cwd]) mkdirSync(folder, { recursive: true });
    const xdg = Object.keys(process.env).flatMap((name) => (name.startsWith('XDG_') ? [[name, undefined]] : []));
    const command = this.isServer ? ['serve', '--port', '0'] : ['worker'];
    const args = [resolve('dist/cli/main.js'), ...command, '--config', resolve(`test/fleet/builds/${build}.ts`)];
    this.program = launch(process.execPath, args, {
      cwd,
      // With no cache of the compiled config, nothing has a reason to write to these folders.
      env: { ...env, ...Object.fromEntries(xdg), HOME, TMPDIR, TSX_DISABLE_CACHE: '1' },
    });
  }

  get isServer(): boolean {
    return this.place.startsWith('server');
  }

  get isStopping(): boolean {
    return this.signalledAtMs !== undefined;
  }

  async untilReady(): Promise<void> {
    const [, url] = await this.program.printed(this.isServer ? /are at (\S+)\n/ : /is polling/);
    this.url = url;
  }

  async stop(): Promise<void> {
    this.signalledAtMs = Date.now();
    const exited = this.program.end('SIGTERM');
    this.stopping.open();
    await exited;
    this.stoppedInMs = Date.now() - this.signalledAtMs;
  }
}
