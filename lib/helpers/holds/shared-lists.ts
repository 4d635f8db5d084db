// Before a held object is freed, the owners in its namespace are listed. With a list for each release, deleting n
// owners would cost the server n² reads, so releases share lists in two ways.
//
// - Each namespace has one list in flight, and the callers that arrive meanwhile share the next.
// - An owner lists its need before its claim changes the object. So a list shows every owner of an object that has
//   not changed since before that list began, and serves such objects again.
import { BoundedMap } from '../../base/bounded-map';
import { type Fault, toFault } from '../../base/fault';
import type { ObjectRef, Resource } from '../../base/object';
import { orAbort } from '../../base/time';
import { listPages } from '../../cluster/list';
import { NUMBER } from '../versions';
import { type Calls, gather, whenAllAbort } from './batches';
import { listOwners, type OwnerList } from './owner-list';
import type { Scope } from './scope';

const MAX_WAIT_MS = 1000;
/** How long a list serves again. The limit is for a restore of etcd, which can take resourceVersions back. */
const REUSE_MS = 10_000;
/** A list of fewer owners costs too little to spend a request on saving the next. */
const MANY_OWNERS = 50;

type Signal = AbortSignal | undefined;

/** A namespace's last list. */
interface Previous {
  callers: number;
  owners: number;
  ms: number;
  reusableUntil: number;
  /** By `kindId`, a resourceVersion that the held kind had reached before the list began. */
  reached: ReadonlyMap<string, bigint>;
  /** Weak, so that it takes no memory once the releases are over. */
  list: WeakRef<OwnerList>;
}

interface Caller {
  kind: Resource;
  signal: Signal;
  answer: (list: OwnerList) => void;
  fail: (fault: Fault) => void;
}

export class SharedOwnerLists {
  private readonly queues = new Map<string | undefined, Caller[]>();
  private readonly previous = new BoundedMap<string | undefined, Previous>(1000);

  constructor(
    private readonly scope: Scope,
    private readonly calls: Calls,
  ) {}

  /** A list of the owners beside the object that starts after this call. One in flight could miss a new owner. */
  next(object: ObjectRef, signal: Signal): Promise<OwnerList> {
    const list = new Promise<OwnerList>((answer, fail) => {
      const caller = { kind: object, signal, answer, fail };
      const queue = this.queues.get(object.namespace);
      if (queue) queue.push(caller);
      else void this.drain(object.namespace, [caller]);
    });
    return orAbort(list, signal);
  }

  /** The last list of the owners beside the object, if it began after the object got this resourceVersion. */
  since(object: ObjectRef, resourceVersion = ''): OwnerList | undefined {
    const previous = this.recent(object.namespace);
    const reached = previous?.reached.get(kindId(object));
    const isOlder = reached && NUMBER.test(resourceVersion) && BigInt(resourceVersion) <= reached;
    return isOlder ? previous?.list.deref() : undefined;
  }

  private recent(namespace: string | undefined): Previous | undefined {
    const previous = this.previous.get(namespace);
    return previous && performance.now() < previous.reusableUntil ? previous : undefined;
  }

  private async drain(namespace: string | undefined, queue: Caller[]): Promise<void> {
    this.queues.set(namespace, queue);
    while (queue.length > 0) {
      // The workers that were just answered will be back with other owners. Waiting for them for as long as a
      // list takes can at most double a release's time, and keeps them from splitting into groups that take turns.
      const { callers = 0, ms = 0, list: earlier } = this.previous.get(namespace) ?? {};
      const isFull = (): boolean => queue.length >= Math.max(callers, this.calls.count);
      await gather(this.scope.api, Math.min(ms, MAX_WAIT_MS), isFull);
      const batch = queue.splice(0);
      const { signal, dispose } = whenAllAbort(batch);
      try {
        const reached = await this.versionsReached(namespace, batch, signal);
        const started = performance.now();
        const list = await listOwners(this.scope, namespace, signal, earlier?.deref());
        this.previous.set(namespace, {
          callers: batch.length + queue.length,
          owners: list.owners.size,
          ms: performance.now() - started,
          reusableUntil: performance.now() + REUSE_MS,
          reached,
          list: new WeakRef(list),
        });
        for (const { answer } of batch) answer(list);
      } catch (err) {
        for (const { fail } of batch) fail(toFault(err));
      }
      dispose();
    }
    this.queues.delete(namespace);
  }

  /** Asks only when one long list follows another. */
  private async versionsReached(
    namespace: string | undefined,
    batch: readonly Caller[],
    signal: AbortSignal,
  ): Promise<Previous['reached']> {
    const previous = this.recent(namespace);
    if (!previous || previous.owners < MANY_OWNERS) return new Map();
    const reached = new Map(previous.reached);
    for (const [id, kind] of new Map(batch.map(({ kind }) => [kindId(kind), kind]))) {
      const pages = listPages(this.scope.api, kind, {
        namespace,
        metadataOnly: true,
        firstPageSize: 1,
        signal,
      });
      // Only a sweep needs the verb `list` on held kinds, so a refusal must not fail a release.
      const first = await pages.next().catch(() => undefined);
      const version = first?.done === false ? first.value.resourceVersion : undefined;
      if (version && NUMBER.test(version)) reached.set(id, BigInt(version));
    }
    return reached;
  }
}

function kindId({ apiVersion, kind }: Resource): string {
  return `${apiVersion}/${kind}`;
}
