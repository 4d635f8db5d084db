import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import path from 'node:path';
import { printable } from '../base/text';

// Its input ends when our process does, however that happens. The last line that it read lists the children.
// A dying child can still add a file, which fails the first removal.
const WATCHDOG = `
  while read -r line; do pids=$line; done
  [ -z "$pids" ] || kill -9 $pids
  rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`;

/** Child processes and their folder, which do not outlive this process even if it is killed. */
export class Processes {
  private readonly running = new Map<string, { child: ChildProcess; ended: Promise<void> }>();
  private readonly watchdog: ChildProcess;
  /** The processes that ended though nobody stopped them, and have not been started again. */
  private readonly crashes = new Map<string, Error>();
  private stopped = false;

  constructor(private readonly folder: string) {
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdog.on('error', (err) => this.crashes.set('watchdog', err));
    this.watchdog.stdin?.on('error', () => undefined);
    (this.watchdog.stdin as Socket).unref();
    this.watchdog.unref();
  }

  /** Throws if there is no point in waiting for a process to become ready. */
  assertRunning(): void {
    if (this.stopped) throw new Error('The control plane has been stopped. Start a new one.');
    for (const crash of this.crashes.values()) throw crash;
  }

  start(name: string, program: string, args: readonly string[]): void {
    this.crashes.delete(name);
    this.assertRunning();
    const log = openSync(this.logOf(name), 'w');
    const child = spawn(program, args, { stdio: ['ignore', log, log] });
    closeSync(log);
    child.unref();
    const ended = new Promise<void>((resolve) => {
      const end = (why: unknown): void => {
        if (!child.killed)
          this.crashes.set(name, new Error(`${name} ended (${String(why)}). ${this.lastWords(name)}`));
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
    this.stopped = true;
    await Promise.all([...this.running.keys()].map((name) => this.stop(name)));
    await rm(this.folder, { recursive: true, force: true });
    const { watchdog } = this;
    if (watchdog.pid === undefined || watchdog.exitCode !== null || watchdog.signalCode !== null) return;
    watchdog.ref();
    await new Promise((resolve) => watchdog.once('exit', resolve).kill('SIGKILL'));
  }

  output(name: string): string {
    try {
      return readFileSync(this.logOf(name), 'utf8').trimEnd();
    } catch {
      return '';
    }
  }

  lastWords(name: string): string {
    const output = this.output(name);
    if (!output) return 'It left no log.';
    return `Its log ends:\n${output.split('\n').slice(-8).map(printable).join('\n')}`;
  }

  private logOf(name: string): string {
    return path.join(this.folder, `${name}.log`);
  }

  private tellWatchdog(): void {
    this.watchdog.stdin?.write(`${[...this.running.values()].map(({ child }) => child.pid).join(' ')}\n`);
  }
}
