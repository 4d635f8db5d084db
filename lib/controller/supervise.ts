import { notify } from '../base/callback';
import { Fault } from '../base/fault';
import { backoffMs, jitter } from '../base/time';
import type { InformerLike } from './types';

const MAX_RESTART_MS = 30_000;
/** A watch that lasted this long was healthy, and its end starts the backoff afresh. */
const HEALTHY_MS = 10_000;
/** client-node 1.4 sets no deadline on its list or its watch. The server allows a list 60 s. */
const START_DEADLINE_MS = 120_000;

export interface InformerListeners<T> {
  changed: (object: T) => void;
  deleted: (object: T) => void;
  failed: (err: unknown) => void;
}

/** Starts an informer, and starts it again whenever it fails. Returns the function that stops it. */
export function supervise<T>(
  informer: InformerLike<T>,
  { changed, deleted, failed }: InformerListeners<T>,
): () => Promise<void> {
  let stopped = false;
  let failures = 0;
  let startedAt = 0;
  let timer: NodeJS.Timeout | undefined;
  let deadline: NodeJS.Timeout | undefined;

  const onError = (err?: unknown): void => {
    // One broken watch can be reported twice.
    if (stopped || timer) return;
    clearTimeout(deadline);
    failures = Date.now() - startedAt >= HEALTHY_MS ? 1 : failures + 1;
    timer = setTimeout(() => void start(), jitter(Math.min(backoffMs(failures), MAX_RESTART_MS)));
    failed(err);
  };

  async function start(): Promise<void> {
    timer = undefined;
    startedAt = Date.now();
    const mine = (deadline = setTimeout(() => onError(stalled()), START_DEADLINE_MS));
    try {
      await informer.start();
    } catch (err) {
      onError(err);
    }
    clearTimeout(mine);
    // An informer that is stopped while it lists still goes on to watch.
    if (stopped) notify(() => informer.stop());
  }

  informer.on('add', changed);
  informer.on('update', changed);
  informer.on('delete', deleted);
  informer.on('error', onError);
  for (const object of informer.list?.() ?? []) changed(object);
  void start();

  return async () => {
    stopped = true;
    clearTimeout(timer);
    clearTimeout(deadline);
    try {
      await informer.stop();
    } catch (err) {
      failed(err);
    }
    informer.off?.('add', changed);
    informer.off?.('update', changed);
    informer.off?.('delete', deleted);
    informer.off?.('error', onError);
  };
}

function stalled(): Fault {
  const fix = 'It is being started again. Check the API server, and any proxy before it';
  return new Fault('TIMEOUT', `The informer did not start within ${START_DEADLINE_MS / 1000} s. ${fix}.`);
}
