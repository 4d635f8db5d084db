// Consistent lists of the owners, with what each of them says that it needs.
import { type Fault, isFault } from '../../base/fault';
import { field } from '../../base/json';
import { type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { listMetadata } from '../../cluster/list';
import type { Holder } from '../../reporting/holds';
import { holderOf, idOf, type Need, needsAnnotation, type NeedsRecord, readNeeds } from './needs';
import type { Scope } from './scope';

type Signal = AbortSignal | undefined;

export interface Owner {
  ref: ObjectRef;
  /** Undefined if it has none of its own, or none that can be read. */
  record: NeedsRecord | undefined;
  /** The annotation that `record` was read from. */
  text: unknown;
}

export interface OwnerList {
  /** Why the owners cannot be listed. The list is empty then, and shows nothing. */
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
    // 405 comes from an aggregated API that has no list. A missing grant is an error, since without the owners'
    // records an older `holders.` that was put back would free the object too early.
    if (!isFault(err) || err.details?.status !== 405) throw err;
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
