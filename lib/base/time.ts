import { abortedBy } from './fault';

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
/** A timer can fire a little before the clock says so. */
export const SLACK_MS = 5;

/** The pause after the nth failure in a row: 0.5 s, 1 s, 2 s and so on, up to 5 minutes. */
export function backoffMs(failures: number): number {
  return Math.min(500 * 2 ** (failures - 1), 300_000);
}

/** Between half and all of `ms`, so that rivals do not retry in step. */
export function jitter(ms: number): number {
  return ms * (0.5 + Math.random() / 2);
}

/** Settles as the promise does, or rejects as soon as the signal aborts. */
export function orAbort<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const forget = onAbort(signal, () => reject(abortedBy(signal)));
    promise.finally(forget).then(resolve, reject);
  });
}

/** Resolves as the promise does, or with undefined after `ms`. */
export function orTimeout<T>(promise: Promise<T>, ms: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    promise.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await orAbort(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls the listener when the signal aborts, or now if it has. Returns a function that cancels this.
 * A signal gets one real listener in all: Node warns at ten, and one shutdown signal serves many calls.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  // Read once: a leader's signal can abort inside the read.
  const aborted = signal?.aborted;
  if (aborted) listener();
  if (!signal || aborted) return () => undefined;
  const waiting = listeners.get(signal) ?? new Set();
  if (!listeners.has(signal)) {
    listeners.set(signal, waiting);
    signal.addEventListener('abort', callAll.bind(undefined, waiting), { once: true });
  }
  waiting.add(listener);
  return () => waiting.delete(listener);
}

/**
 * A controller that also aborts when one of the signals does, until `detach` is called. Reading it
 * reads theirs, because a leader's signal checks its deadline only then.
 */
export function following(...sources: (AbortSignal | undefined)[]): {
  controller: AbortController;
  detach: () => void;
} {
  const controller = new AbortController();
  const detachers = sources.map((source) => onAbort(source, () => controller.abort(source?.reason)));
  checkedOnRead(controller.signal, () => sources.map((source) => source?.aborted));
  return { controller, detach: () => detachers.forEach((detach) => detach()) };
}

/**
 * Makes each read of the signal call `check` first, which may abort it. A timer is not enough: when a
 * paused process resumes, replies and older timers run before it, and would start work under a lost Lease.
 */
export function checkedOnRead(signal: AbortSignal, check: () => unknown): AbortSignal {
  const inherited = Object.getPrototypeOf(signal) as AbortSignal;
  const checked = (name: keyof AbortSignal): PropertyDescriptor => ({
    get(): unknown {
      check();
      return Reflect.get(inherited, name, signal);
    },
  });
  return Object.defineProperties(signal, {
    aborted: checked('aborted'),
    reason: checked('reason'),
    throwIfAborted: checked('throwIfAborted'),
  });
}

function callAll(waiting: Set<() => void>): void {
  for (const listener of waiting) listener();
}

/** Now, as Kubernetes writes it: to the second. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}
