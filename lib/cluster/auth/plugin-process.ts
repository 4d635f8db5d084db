import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { builtin } from '../../base/builtin';
import { onAbort } from '../../base/time';
import type { LoginLimits } from './source';

/** Time for a person to type a code or to log in with a browser. */
const PERSON_MS = 300_000;
/** How long the last words of a failed plugin are waited for. A program that it started may keep the pipe open. */
const LAST_WORDS_MS = 200;
const MAX_STDOUT_LENGTH = 2 ** 20;
const MAX_STDERR_LENGTH = 2 ** 14;

export interface PluginCommand {
  command: string;
  args: readonly string[];
  env: NodeJS.ProcessEnv;
  /** Whether it may read our standard input. */
  interactive: boolean;
}

export type Ending =
  | { type: 'succeeded' | 'aborted' | 'flooded' }
  | { type: 'failed'; how: string }
  | { type: 'unstarted'; code: string }
  | { type: 'late'; limitMs: number };

export interface PluginRun {
  ending: Ending;
  stdout: string;
  stderr: string;
}

/** A plugin's time limit is one of our timers, so those that still run when we exit are killed then. */
const running = new Set<() => void>();

function killRunning(): void {
  for (const stop of running) stop();
}

export function isTerminal(descriptor: 0 | 2): boolean {
  return builtin('tty').isatty(descriptor);
}

/**
 * Runs a plugin to its end, or kills it. On a terminal its standard error is shown as it comes, since it may
 * ask something of the person there. It may also open a browser without a word, so it is always given a person's
 * time there. It never rejects.
 */
export function runPlugin(plugin: PluginCommand, { timeoutMs, signal }: LoginLimits): Promise<PluginRun> {
  const watched = isTerminal(2);
  const attended = watched || isTerminal(0);
  const limitMs = attended ? Math.max(timeoutMs, PERSON_MS) : timeoutMs;
  // A process group of its own lets us kill what it has started too, but would cut it off from a terminal.
  const detached = process.platform !== 'win32' && !attended;
  let child: ChildProcess;
  try {
    // Node's own `spawn` refuses a .cmd file, which is what Windows has of many plugins.
    child = builtin('spawn')(plugin.command, plugin.args, {
      env: plugin.env,
      stdio: [plugin.interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'],
      detached,
      windowsHide: true,
    });
  } catch (err) {
    return Promise.resolve({ ending: unstarted(err), stdout: '', stderr: '' });
  }

  return new Promise((resolve) => {
    let [stdout, stderr, over] = ['', '', false];
    let timer: NodeJS.Timeout | undefined;
    let forgetSignal: (() => void) | undefined = undefined;

    function stop(): void {
      kill(child, detached);
      // On a terminal its children are out of our reach. One that writes on would be read for ever.
      for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
    }
    function end(ending: Ending): void {
      if (over) return;
      over = true;
      clearTimeout(timer);
      forgetSignal?.();
      running.delete(stop);
      if (running.size === 0) process.off('exit', killRunning);
      if (ending.type !== 'succeeded' && ending.type !== 'failed') stop();
      // Not destroyed: a helper that the plugin leaves running would die at its next write.
      else for (const pipe of [child.stdout, child.stderr]) (pipe as Socket | undefined)?.unref();
      resolve({ ending, stdout, stderr });
    }
    function endAfter(ms: number, ending: Ending): void {
      clearTimeout(timer);
      if (!over) timer = setTimeout(() => end(ending), ms);
    }
    function endIfAnswered(): void {
      if (child.exitCode === 0 && child.stdout?.readableEnded) end({ type: 'succeeded' });
    }

    if (running.size === 0) process.on('exit', killRunning);
    running.add(stop);
    child.on('error', (err) => end(unstarted(err)));
    child.on('exit', (code, killedBy) => {
      endIfAnswered();
      if (code === 0) return;
      const ending = { type: 'failed', how: killedBy ?? `exit code ${code}` } as const;
      endAfter(LAST_WORDS_MS, ending);
      child.on('close', () => end(ending));
    });
    child.stdout?.setEncoding('utf8').on('end', endIfAnswered);
    child.stdout?.on('data', (text: string) => {
      if (stdout.length > MAX_STDOUT_LENGTH) end({ type: 'flooded' });
      else stdout += text;
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      if (watched) process.stderr.write(text);
      if (stderr.length < MAX_STDERR_LENGTH) stderr += text;
    });
    endAfter(limitMs, { type: 'late', limitMs });
    forgetSignal = onAbort(signal, () => end({ type: 'aborted' }));
  });
}

function unstarted(err: unknown): Ending {
  return { type: 'unstarted', code: (err as NodeJS.ErrnoException).code ?? 'unknown error' };
}

function kill(child: ChildProcess, wholeGroup: boolean): void {
  if (child.pid === undefined) return;
  try {
    if (wholeGroup) process.kill(-child.pid, 'SIGKILL');
    else child.kill('SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}
