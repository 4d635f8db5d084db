// Each new failure is told once: to the registry's `onError`, else to the loop's, else it is printed.
import { BoundedMap } from '../../base/bounded-map';
import { notify } from '../../base/callback';
import { messageOf } from '../../base/describe-error';
import { type Fault, isFault } from '../../base/fault';
import { type Host, hosts } from '../../base/host';
import type { KubeObject } from '../../base/object';
import { errorPrinter } from '../../base/print-error';
import type { ObjectState } from '../state/object';
import { FinalizeError } from './error';

/** A fault of the whole registry is new again once it has not been met for this long: twice the longest backoff. */
const NEW_AGAIN_MS = 600_000;
/** Each run of a handler is told as it ends. */
const OF_A_RUN = new Set(['HANDLER_FAILED', 'HANDLER_TIMEOUT', 'INVALID_ANSWER']);

const TOLD = Symbol.for('kube-finalizers.told');

/** The error of a result. A reconcile may return or throw it, and the loop must not tell it again. */
export function toldError(faults: readonly Fault[]): FinalizeError {
  return Object.defineProperty(new FinalizeError(faults), TOLD, { value: true });
}

export function wasTold(err: unknown): boolean {
  try {
    return typeof err === 'object' && err !== null && TOLD in err;
  } catch {
    // Anything can be thrown, even a value that throws when it is looked at.
    return false;
  }
}

export class Failures {
  private readonly print = errorPrinter();
  /** A fault can outlast its object's state, as in a fight over a key. */
  private readonly told = new WeakSet<Fault>();
  /** When each fault of the whole registry was last met. */
  private readonly metAt = new BoundedMap<string, number>(1000);

  constructor(private readonly onError: ((err: Error, object: KubeObject) => void) | undefined) {}

  tell(err: Error, object: KubeObject, host: Host | undefined): void {
    const loop = host ?? hosts.current();
    notify(() =>
      loop && !this.onError ? loop.report(err, object) : (this.onError ?? this.print)(err, object),
    );
  }

  /** Tells those of a result's faults that were not in the last. Without a state, the call did not get that far. */
  tellLasting(
    faults: readonly Fault[],
    object: KubeObject | null | undefined,
    host: Host | undefined,
    state?: ObjectState,
  ): void {
    if (faults.length === 0 && !state?.told.length) return;
    const told: string[] = [];
    const news = faults.filter((fault) => {
      // A shutdown is no failure. But under a loop, a signal of the caller's own could keep a key from ever finishing.
      if (OF_A_RUN.has(fault.code) || (fault.code === 'ABORTED' && (!host || host.signal?.aborted)))
        return false;
      const cause = causeInRegistry(fault, state);
      if (cause !== undefined) return this.isNew(cause);
      const id =
        fault.code === 'WHEN_FAILED' || fault.code === 'PAUSE_FAILED'
          ? fault.message + messageOf(fault.cause)
          : fault.message;
      told.push(id);
      return !state?.told.includes(id) && !this.told.has(fault);
    });
    if (state && state.told.length + told.length > 0) state.told = told;
    for (const fault of news) this.told.add(fault);
    if (news.length > 0) this.tell(new FinalizeError(news), object ?? {}, host);
  }

  private isNew(cause: string): boolean {
    const before = this.metAt.get(cause) ?? -Infinity;
    this.metAt.set(cause, performance.now());
    return performance.now() - before > NEW_AGAIN_MS;
  }
}

/** Undefined if the fault is one object's. Otherwise it would be told for every object, with the same fix. */
function causeInRegistry(
  { code, message, cause, details = isFault(cause) ? cause.details : undefined }: Fault,
  state: ObjectState | undefined,
): string | undefined {
  if (!state || code === 'UNKNOWN_KEY') return message;
  if (code !== 'FORBIDDEN' || !details?.verb) return undefined;
  return [details.verb, details.resource, details.group, state.ref.namespace].join(' ');
}
