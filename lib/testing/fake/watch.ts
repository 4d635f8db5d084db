import { clone } from '../../base/json';
import { orAbort } from '../../base/time';
import type { Stream } from '../../cluster/transport';
import { select, shownTo } from './list';
import { Refused } from './refused';
import type { ServerRequest } from './request';
import { matcherOf } from './selectors';
import type { Change, Storage } from './storage';

/** The version after which a watch starts. With 0, it first gets every object that exists. */
function startOf({ query }: ServerRequest): number {
  return Number(query?.resourceVersion ?? 0);
}

/** Throws the server's refusal if the watch cannot be served. */
export function checkWatch(storage: Storage, request: ServerRequest): object {
  matcherOf(request);
  const from = startOf(request);
  if (from === 0 || from >= storage.shelf(request.kind).forgotten) return {};
  throw new Refused(410, 'too old resource version');
}

/** Sends a watch its events, each a moment late, until its signal aborts or `closed` resolves. */
export async function follow(
  storage: Storage,
  request: ServerRequest,
  stream: Stream,
  closed: Promise<void>,
): Promise<void> {
  const { watchers, history } = storage.shelf(request.kind);
  const matches = matcherOf(request);

  function send({ type, object, previous }: Change): void {
    const was = previous !== undefined && matches(previous);
    const is = type === 'changed' && matches(object);
    if (request.signal?.aborted === true || !watchers.has(watcher) || !(was || is)) return;
    // An object that stops matching is shown as it last matched.
    const { resourceVersion } = object.metadata;
    const shown =
      is || !previous ? object : { ...previous, metadata: { ...previous.metadata, resourceVersion } };
    stream.onLine({
      type: !is ? 'DELETED' : was ? 'MODIFIED' : 'ADDED',
      object: clone(shownTo(request, shown)),
    });
  }

  // A promise, not queueMicrotask, which jest's fake timers replace.
  const watcher = (change: Change): void => void Promise.resolve(change).then(send);
  watchers.add(watcher);
  request.http?.onWatching();
  const from = startOf(request);
  if (from === 0) for (const object of select(storage, request).objects) watcher({ type: 'changed', object });
  else history.filter(({ object }) => Number(object.metadata.resourceVersion) > from).forEach(watcher);
  try {
    await orAbort(closed, request.signal);
  } finally {
    watchers.delete(watcher);
  }
}
