import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import path from 'node:path';
import { printable } from '../base/text';

// Its input ends when our process does, however that happens. The last line that it read lists the children.
const WATCHDOG = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids; rm -rf -- "$1"';

/** Child processes and their folder, which do not outlive this process even if it is killed. */
export class Processes {
  private readonly running = new Map<string, { child: ChildProcess; ended: Promise<void> }>();
  private readonly watchdog: ChildProcess;
  /** Set when a process ends that nobody stopped. */
  crash: Error | undefined;

  constructor(private readonly folder: string) {
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdog.on('error', (err) => (this.crash ??= err));
    this.watchdog.stdin?.on('error', () => undefined);
    (this.watchdog.stdin as Socket).unref();
    this.watchdog.unref();
  }

  start(name: string, program: string, args: readonly string[]): void {
    const log = openSync(this.logOf(name), 'w');
    const child = spawn(program, args, { stdio: ['ignore', log, log] });
    closeSync(log);
    child.unref();
    const ended = new Promise<void>((resolve) => {
      const end = (why: unknown): void => {
        if (!child.killed)
          this.crash ??= new Error(`${name} ended (${String(why)}). ${this.lastWords(name)}`);
        this.running.delete(name);
        this.tellWatchdog();
        resolve();
      };
      child.once('error', end).once('exit', (code, signal) => end(signal ?? code));
    });
    this.running.set(name, { child, ended });
    this.tellWatchdog();
  }

  // The data is thrown away, so there is nothing for a graceful shutdown to save.
  async stop(name: string): Promise<void> {
    const process = this.running.get(name);
    process?.child.ref();
    process?.child.kill('SIGKILL');
    await process?.ended;
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.running.keys()].map((name) => this.stop(name)));
    await rm(this.folder, { recursive: true, force: true });
    const { watchdog } = this;
    if (watchdog.pid === undefined || watchdog.exitCode !== null || watchdog.signalCode !== null) return;
    watchdog.ref();
    await new Promise((resolve) => watchdog.once('exit', resolve).kill('SIGKILL'));
  }

  lastWords(name: string): string {
    try {
      const lines = readFileSync(this.logOf(name), 'utf8').trimEnd().split('\n').slice(-8);
      return `Its log ends:\n${lines.map(printable).join('\n')}`;
    } catch {
      return 'It left no log.';
    }
  }

  private logOf(name: string): string {
    return path.join(this.folder, `${name}.log`);
  }

  private tellWatchdog(): void {
    this.watchdog.stdin?.write(`${[...this.running.values()].map(({ child }) => child.pid).join(' ')}\n`);
  }
}
