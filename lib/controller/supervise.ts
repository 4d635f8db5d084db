import { notify } from '../base/callback';
import { Fault } from '../base/fault';
import { orTimeout } from '../base/time';
import { type InformerLike, WATCH_HOOKS, type WatchHooks } from './types';
import { guardClientNodeWatch } from './watch/client-node-guard';
import { type InformerListeners, withCachedObjects } from './watch/confirmed';
import { endsAtOnce, WatchHealth } from './watch/health';

/** client-node 1.4 sets no deadline on its list or its watch. The server allows a list 60 s. */
const START_DEADLINE_MS = 120_000;
/** An informer's `stop()` may wait for a list that is never answered. */
const STOP_DEADLINE_MS = 1000;

/** Keeps an informer running. */
interface Runner {
  start(): void;
  onError: (err?: unknown) => void;
  stop(): void;
}

/** How many loops use each informer. The last one stops it. */
const users = new WeakMap<object, number>();

/** Starts an informer, and starts it again whenever it fails. Returns the function that stops it. */
export function supervise<T>(
  informer: InformerLike<T>,
  listeners: InformerListeners<T>,
): () => Promise<void> {
  const { changed, deleted, failed, synced = (): void => undefined } = withCachedObjects(informer, listeners);
  const hooks = (informer as { [WATCH_HOOKS]?: WatchHooks })[WATCH_HOOKS];
  const runner = hooks ? selfRetrying(informer, hooks, failed, synced) : restarting(informer, failed, synced);
  const onDelete = (object: T): void => deleted(object, hooks?.witnessed(object) ?? false);

  users.set(informer, (users.get(informer) ?? 0) + 1);
  informer.on('add', changed);
  informer.on('update', changed);
  informer.on('delete', onDelete);
  informer.on('error', runner.onError);
  runner.start();

  return async () => {
    users.set(informer, (users.get(informer) ?? 1) - 1);
    runner.stop();
    try {
      if (!users.get(informer)) await orTimeout(Promise.resolve(informer.stop()), STOP_DEADLINE_MS);
    } catch (err) {
      failed(err);
    }
    informer.off?.('add', changed);
    informer.off?.('update', changed);
    informer.off?.('delete', onDelete);
    informer.off?.('error', runner.onError);
  };
}

function selfRetrying<T>(
  informer: InformerLike<T>,
  hooks: WatchHooks,
  failed: (err: unknown) => void,
  synced: () => void,
): Runner {
  let forget: (() => void) | undefined;
  return {
    start() {
      forget = hooks.onSynced(synced);
      informer.start();
    },
    onError: failed,
    stop: () => forget?.(),
  };
}

function restarting<T>(
  informer: InformerLike<T>,
  failed: (err: unknown) => void,
  synced: () => void,
): Runner {
  const health = new WatchHealth();
  let stopped = false;
  let errors = 0;
  let retry: NodeJS.Timeout | undefined;
  let deadline: NodeJS.Timeout | undefined;

  const unguard = guardClientNodeWatch(informer, {
    opening() {
      health.opened();
      synced();
    },
    ended(action) {
      if (retry) return;
      if (health.mayReopen()) void start();
      else onError(endsAtOnce(action));
    },
  });

  function onError(err?: unknown): void {
    errors++;
    // One broken watch can be reported twice.
    if (stopped || retry) return;
    clearTimeout(deadline);
    retry = setTimeout(() => void start(), health.retryInMs());
    failed(err);
  }

  async function start(): Promise<void> {
    const errorsBefore = errors;
    retry = undefined;
    clearTimeout(deadline);
    const mine = (deadline = setTimeout(() => onError(stalled()), START_DEADLINE_MS));
    try {
      await informer.start();
    } catch (err) {
      onError(err);
    }
    clearTimeout(mine);
    if (stopped) {
      // An informer that is stopped while it lists still goes on to watch. A later loop may want just that.
      if (!users.get(informer)) notify(() => informer.stop());
    } else if (errors === errorsBefore && deadline === mine) {
      // client-node's start() resolves after a failure too.
      health.opened();
      synced();
    }
  }

  return {
    start: () => void start(),
    onError,
    stop() {
      stopped = true;
      clearTimeout(retry);
      clearTimeout(deadline);
      unguard();
    },
  };
}

function stalled(): Fault {
  const fix = 'It is being started again. Check the API server, and any proxy before it';
  return new Fault('TIMEOUT', `The informer did not start within ${START_DEADLINE_MS / 1000} s. ${fix}.`);
}
