// Consistent lists of the owners, with what each of them says that it needs.
import { BoundedMap } from '../../base/bounded-map';
import { type Fault, isFault, toFault } from '../../base/fault';
import { field } from '../../base/json';
import { type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { orAbort } from '../../base/time';
import { listMetadata } from '../../cluster/list';
import type { Holder } from '../../reporting/holds';
import { type Calls, gather, whenAllAbort } from './batches';
import { holderOf, idOf, type Need, needsAnnotation, type NeedsRecord, readNeeds } from './needs';
import type { Scope } from './scope';

const MAX_WAIT_MS = 1000;

type Signal = AbortSignal | undefined;

export interface Owner {
  ref: ObjectRef;
  /** Undefined if it has none of its own, or none that can be read. */
  record: NeedsRecord | undefined;
  /** The annotation that `record` was read from. */
  text: unknown;
}

export interface OwnerList {
  /** Why the owners may not be listed. The list is empty then, and shows nothing. */
  refusal?: Fault;
  /** By uid. */
  owners: Map<string, Owner>;
  /**
   * By the object's id, the owners that list it in its own namespace. Whoever can edit an owner can write its
   * record, which therefore says nothing about other namespaces.
   */
  needed: Map<string, { need: Need; owner: ObjectRef; holders: Holder[] }>;
}

export function emptyList(): OwnerList {
  return { owners: new Map(), needed: new Map() };
}

function toOwner({ owner, key }: Scope, object: KubeObject, earlier?: OwnerList): Owner {
  const ref = refTo(owner, object);
  const text = field(object.metadata?.annotations, needsAnnotation(key));
  const known = earlier?.owners.get(ref.uid);
  if (known && known.text === text) return { ref, text, record: known.record };
  try {
    return { ref, text, record: readNeeds(object, ref, key) };
  } catch {
    // The owner's own calls report it.
    return { ref, text, record: undefined };
  }
}

/** The owner at the claim's address, if it has the claim's uid. */
export async function readOwner(
  scope: Scope,
  { namespace, name = '', uid }: Holder,
  signal: Signal,
): Promise<Owner | undefined> {
  const ref = { ...scope.owner, ...(namespace && { namespace }), name, uid };
  const object = await scope.api.read(ref, { metadataOnly: true, signal });
  return object && toOwner(scope, object);
}

/** `earlier` only saves parsing a record whose text is the same, which is most of a list's cost to this process. */
export async function listOwners(
  scope: Scope,
  namespace: string | undefined,
  signal: Signal,
  earlier?: OwnerList,
): Promise<OwnerList> {
  const list = emptyList();
  try {
    for await (const object of listMetadata(scope.api, scope.owner, { namespace, signal }))
      add(list, toOwner(scope, object, earlier));
  } catch (err) {
    // 405 comes from an aggregated API that has no list.
    if (!isFault(err) || (err.code !== 'FORBIDDEN' && err.details?.status !== 405)) throw err;
    return { ...emptyList(), refusal: err };
  }
  return list;
}

function add({ owners, needed }: OwnerList, owner: Owner): void {
  const { ref, record } = owner;
  owners.set(ref.uid, owner);
  if (!record) return;
  for (const need of record.needs) {
    if (need.namespace !== ref.namespace) continue;
    const id = idOf(need);
    const entry = needed.get(id) ?? { need, owner: ref, holders: [] };
    needed.set(id, entry);
    entry.holders.push(holderOf(ref, record.revision));
  }
}

/** A namespace's last list. */
interface Previous {
  callers: number;
  ms: number;
  /** Weak, so that it takes no memory once the releases are over. */
  list: WeakRef<OwnerList>;
}

interface Caller {
  signal: Signal;
  answer: (list: OwnerList) => void;
  fail: (fault: Fault) => void;
}

/**
 * Each namespace has one list in flight, and the callers that arrive meanwhile share the next. With a list for
 * each release, deleting n owners would cost the server n² reads.
 */
export class SharedOwnerLists {
  private readonly queues = new Map<string | undefined, Caller[]>();
  private readonly previous = new BoundedMap<string | undefined, Previous>(1000);

  constructor(
    private readonly scope: Scope,
    private readonly calls: Calls,
  ) {}

  /** A list that starts after this call. One that is already in flight could miss a new owner. */
  next(namespace: string | undefined, signal: Signal): Promise<OwnerList> {
    const list = new Promise<OwnerList>((answer, fail) => {
      const queue = this.queues.get(namespace);
      if (queue) queue.push({ signal, answer, fail });
      else void this.drain(namespace, [{ signal, answer, fail }]);
    });
    return orAbort(list, signal);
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
      const started = performance.now();
      try {
        const list = await listOwners(this.scope, namespace, signal, earlier?.deref());
        this.previous.set(namespace, {
          callers: batch.length + queue.length,
          ms: performance.now() - started,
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
}
