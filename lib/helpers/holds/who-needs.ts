import { BoundedMap } from '../../base/bounded-map';
import { isFault } from '../../base/fault';
import type { ObjectRef } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { repairsOn } from '../../cluster/repairs';
import type { Holder } from '../../reporting/holds';
import { IN_FLIGHT } from '../limits';
import type { Calls } from './batches';
import type { Needers } from './claims';
import { idOf, lists, type Need } from './needs';
import { emptyList, type Owner, type OwnerList, readOwner } from './owner-list';
import type { Scope } from './scope';
import { SharedOwnerLists } from './shared-lists';

type Signal = AbortSignal | undefined;

/**
 * Finds the owners that need an object, without that object's own record. Those in its namespace say so
 * themselves. One elsewhere counts only if its `hold` went through this process, which no annotation can forge.
 */
export class WhoNeeds {
  private readonly lists: SharedOwnerLists;
  /** By the object's id, and then by the owner's uid. */
  private readonly claims = new BoundedMap<string, Map<string, Holder>>();
  private readonly finished = new BoundedMap<string, true>();

  constructor(
    private readonly scope: Scope,
    calls: Calls,
  ) {
    this.lists = new SharedOwnerLists(scope, calls);
  }

  claimed(need: Need, holder: Holder): void {
    const id = idOf(need);
    this.claims.set(id, (this.claims.get(id) ?? new Map<string, Holder>()).set(holder.uid, holder));
  }

  released(need: Need, uid: string): void {
    const claims = this.claims.get(idOf(need));
    if (claims?.delete(uid) && claims.size === 0) this.claims.delete(idOf(need));
  }

  /** For a terminating owner that has let go, but whose record could not be changed to say so. */
  ignore(uid: string): void {
    this.finished.set(uid, true);
  }

  /** A list that was made for another object, if it is new enough for this version of this one. */
  listSince(object: ObjectRef, resourceVersion: string | undefined): OwnerList | undefined {
    return this.lists.since(object, resourceVersion);
  }

  /**
   * Asks the server now, unless it is given a list of the owners. `known` are further owners that needed
   * the object a moment ago.
   */
  async find(
    object: ObjectRef,
    known: Iterable<Holder>,
    signal: Signal,
    given?: OwnerList,
  ): Promise<Needers> {
    const list = given ?? (await this.ownersBeside(object, signal));
    if (!list || list.refusal) return 'unlisted';
    const id = idOf(object);
    const found = new Map(list.needed.get(id)?.holders.map((holder) => [holder.uid, holder]));
    const earlier = new Map([...known].map((holder) => [holder.uid, holder]));
    for (const [uid, holder] of this.claims.get(id) ?? []) earlier.set(uid, holder);
    await forEachBounded(earlier.values(), IN_FLIGHT, async (holder) => {
      if (found.has(holder.uid)) return;
      const isBeside = holder.namespace === object.namespace;
      const owner = isBeside ? list.owners.get(holder.uid) : await readOwner(this.scope, holder, signal);
      if (this.stillNeeds(owner, holder, object)) found.set(holder.uid, holder);
      // A list that was given may be older than the claim.
      else if (!given && this.claims.get(id)?.get(holder.uid) === holder) this.released(object, holder.uid);
    });
    return [...found.values()].filter(({ uid }) => !this.finished.has(uid));
  }

  /** The owners in the object's namespace. Undefined if their kind is not served. */
  private async ownersBeside(object: ObjectRef, signal: Signal): Promise<OwnerList | undefined> {
    const { api, owner } = this.scope;
    try {
      const { namespaced } = await api.transport.serve(owner, signal);
      return namespaced === Boolean(object.namespace) ? await this.lists.next(object, signal) : emptyList();
    } catch (err) {
      if (isFault(err, 'UNKNOWN_KIND')) return undefined;
      throw err;
    }
  }

  /** Only the owner's end, or a later record that leaves the object out, shows that an earlier need is over. */
  private stillNeeds(owner: Owner | undefined, { uid, revision }: Holder, object: Need): boolean {
    if (!owner) return [...repairsOn(this.scope.api).values()].includes(uid);
    return !owner.record || owner.record.revision <= revision || lists(owner.record, object);
  }
}
