import { type ChildProcess, fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Memory } from './serve.js';

const STOP_TIMEOUT_MS = 15_000;

/** A worker or the mock, in a process of its own. */
export class Child {
  private readonly process: ChildProcess;
  private readonly messages = new EventEmitter().setMaxListeners(0);
  private readonly exited: Promise<unknown>;
  private isEnding = false;
  private questions = 0;

  /** `script` is relative to `bench`. `onCrash` is called if the process ends without being told to. */
  constructor(script: string, options: { settings?: object; nodeFlags?: string[]; onCrash(error: Error): void }) {
    const path = fileURLToPath(new URL(`../${script}`, import.meta.url));
    this.process = fork(path, [JSON.stringify(options.settings ?? {})], {
      execArgv: ['--import', 'tsx', ...(options.nodeFlags ?? [])],
      // Standard output is kept for the report.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.process.on('message', ({ topic, value }: { topic: string; value: unknown }) =>
      this.messages.emit(topic, value),
    );
    this.process.on('error', options.onCrash);
    this.exited = new Promise((resolve) => this.process.once('exit', (code, signal) => resolve(signal ?? code)));
    void this.exited.then((how) => this.isEnding || options.onCrash(new Error(`${script} ended with ${how}.`)));
  }

  async next<T>(topic: string): Promise<T> {
    return (await once(this.messages, topic))[0];
  }

  ask<T>(question: string, argument?: unknown): Promise<T> {
    const topic = `answer-${this.questions++}`;
    this.process.send({ topic, question, argument });
    return this.next(topic);
  }

  memory(): Promise<Memory> {
    return this.ask('memory');
  }

  kill(): void {
    this.isEnding = true;
    this.process.kill('SIGKILL');
  }

  async stop(): Promise<void> {
    this.isEnding = true;
    const timer = setTimeout(() => this.kill(), STOP_TIMEOUT_MS);
    if (this.process.connected) this.process.disconnect();
    await this.exited;
    clearTimeout(timer);
  }
}
