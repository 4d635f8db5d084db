// How `register` tells a handler of this package's own, such as `createDependents`', where it was put.

/** One `register` call. */
export interface Registered {
  /** The key, then its former names. */
  names: readonly string[];
  /** Stands for the registry: it is the same value in each of that registry's calls. */
  registry: object;
  /** The registry's `KubeClient`, unless it is detached. */
  client: object | undefined;
}

// A registered symbol, so that it outlives jest.resetModules(). It is on the function, so that it goes with
// `dependents.finalize` and `{ ...dependents }`.
const LISTENER = Symbol.for('kube-finalizers.registered');

type Listener = (registered: Registered) => void;

/** Has `register` call the listener whenever it is given this handler. The listener may refuse, by throwing. */
export function whenRegistered<H extends object>(handler: H, listener: Listener): H {
  return Object.defineProperty(handler, LISTENER, { value: listener });
}

/** For `register`, once it has found nothing else wrong and before it changes anything. */
export function tellHandler(handler: object, registered: Registered): void {
  const run: unknown = 'finalize' in handler ? handler.finalize : handler;
  (run as { [LISTENER]?: Listener })[LISTENER]?.(registered);
}
