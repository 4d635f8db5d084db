import { ignoreRejection } from '../../base/callback';
import { field, isRecord } from '../../base/json';
import { refusalOf } from '../../cluster/refusals';
import { replyOfErrorEvent } from '../../cluster/watch-events';
import { IDLE_TIMEOUT_MS } from './health';

interface Abortable {
  abort(): void;
}

/** client-node's `Watch`, in 1.x and 2.x. */
interface ClientNodeWatch {
  watch(
    path: string,
    query: object,
    onEvent: (type: string, object: unknown, event?: unknown) => unknown,
    done: (err?: unknown) => unknown,
  ): Promise<Abortable>;
}

export interface GuardListeners {
  /** A list is in, and a watch is being opened. */
  opening: () => void;
  /** The watch ended, expired or fell silent, and the informer waits to be started again. */
  ended: (action: string) => void;
}

/**
 * client-node's informer reconnects with no pause, ignores ERROR events and silence, and leaves a failed login
 * as an unhandled rejection. No event shows any of this, so this stands between it and its `Watch`, which is
 * a private field. Any other informer is left alone. Returns the function that undoes it.
 */
export function guardClientNodeWatch(informer: object, listeners: GuardListeners): () => void {
  const inner = field(informer, 'watch');
  if (!isRecord(inner) || typeof inner.watch !== 'function' || !('doneHandler' in informer)) {
    return () => undefined;
  }
  // An informer that was stopped, or whose watch failed, would go on from where it was. Until it caught up, its old
  // cache would pass for a list.
  if (field(informer, 'stopped') === true || !field(informer, 'request'))
    Reflect.set(informer, 'resourceVersion', '');
  let current: Abortable | undefined;
  const guarded: ClientNodeWatch = {
    async watch(...args) {
      current?.abort();
      listeners.opening();
      const { request, opened } = open(inner as unknown as ClientNodeWatch, args, listeners);
      current = request;
      await opened;
      return request;
    },
  };
  Reflect.set(informer, 'watch', guarded);
  return () => {
    current?.abort();
    if (field(informer, 'watch') === guarded) Reflect.set(informer, 'watch', inner);
  };
}

function open(
  inner: ClientNodeWatch,
  [path, query, onEvent, done]: Parameters<ClientNodeWatch['watch']>,
  { ended }: GuardListeners,
): { request: Abortable; opened: Promise<void> } {
  const action = `watch ${path}`;
  let over = false;
  let connection: Abortable | undefined;
  const silence = setTimeout(end, IDLE_TIMEOUT_MS);

  function abort(): void {
    over = true;
    clearTimeout(silence);
    connection?.abort();
  }

  function end(err?: unknown): void {
    if (over) return;
    abort();
    const expired = field(err, 'statusCode') === 410;
    // This makes the informer list again when it is next started.
    if (expired) onEvent('ERROR', { code: 410 });
    // client-node 2 ends every watch with a TimeoutError of its own.
    if (!err || expired || (err as Partial<Error>).name === 'TimeoutError') ended(action);
    else ignoreRejection(done(err));
  }

  function receive(type: string, object: unknown, event?: unknown): void {
    if (over) return;
    silence.refresh();
    if (type !== 'ERROR') {
      ignoreRejection(onEvent(type, object, event));
      return;
    }
    const reply = replyOfErrorEvent(object);
    end(reply.status === 410 ? { statusCode: 410 } : refusalOf(action, reply));
  }

  const opened = inner.watch(path, { ...query, allowWatchBookmarks: true }, receive, end).then((given) => {
    connection = given;
    if (over) given.abort();
  }, end);
  return { request: { abort }, opened };
}
