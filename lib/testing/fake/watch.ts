import { clone } from '../../base/json';
import { orAbort } from '../../base/time';
import type { ApiRequest, Stream } from '../../cluster/transport';
import { matcherOf } from './selectors';
import { type Change, Refused, type Storage, type Stored } from './storage';

/** What a reply shows of an object. */
export function shownTo({ metadataOnly }: ApiRequest, object: Stored): object {
  return metadataOnly ? { metadata: object.metadata } : object;
}

/** Throws the server's refusal if the watch cannot be served. */
export function checkWatch(storage: Storage, request: ApiRequest): object {
  if (Number(request.query?.resourceVersion) >= storage.shelf(request.kind).forgotten) return {};
  throw new Refused(410, 'too old resource version');
}

/** Sends a watch its events, each a moment late, until its signal aborts or the client is closed. */
export async function follow(
  storage: Storage,
  request: ApiRequest,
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
  const from = Number(request.query?.resourceVersion);
  history.filter(({ object }) => Number(object.metadata.resourceVersion) > from).forEach(watcher);
  try {
    await orAbort(closed, request.signal);
  } finally {
    watchers.delete(watcher);
  }
}
