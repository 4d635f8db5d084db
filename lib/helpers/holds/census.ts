import { Fault, isFault, toFault } from '../../base/fault';
import { describeRef, type ObjectRef } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { cut } from '../../base/text';
import { repairsOn } from '../../cluster/repairs';
import { type Holder, holdersAnnotation } from '../../reporting/holds';
import { IN_FLIGHT } from '../limits';
import { idOf, lists, type Need } from './needs';
import { emptyList, listOwners, type OwnerList, readOwner } from './owner-list';
import { covers, namespacesFor, type Scope } from './scope';

type Signal = AbortSignal | undefined;

/** What one sweep knows of the owners. */
export class Census {
  /** By the whole claim, so that a false name on one object decides nothing about another. */
  private readonly lookUps = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly scope: Scope,
    private readonly all: OwnerList,
    private readonly signal: Signal,
  ) {}

  static async take(scope: Scope, signal: Signal): Promise<Census> {
    const all = emptyList();
    for (const namespace of await namespacesFor(scope, scope.owner, signal)) {
      const { refusal, owners, needed } = await listOwners(scope, namespace, signal);
      if (refusal) all.refusal = refusal;
      for (const [uid, owner] of owners) all.owners.set(uid, owner);
      for (const [id, entry] of needed) all.needed.set(id, entry);
    }
    return new Census(scope, all, signal);
  }

  /** Every owner, unless some may not be listed. */
  get whole(): OwnerList | undefined {
    return this.all.refusal ? undefined : this.all;
  }

  /** The objects that an owner in their own namespace lists, each with one such owner. */
  needed(): Iterable<{ need: Need; owner: ObjectRef }> {
    return this.all.needed.values();
  }

  needersOf(object: Need): Holder[] {
    return this.all.needed.get(idOf(object))?.holders ?? [];
  }

  lists(uid: string, object: Need): boolean {
    return lists(this.all.owners.get(uid)?.record, object);
  }

  /**
   * The claims whose owners the server says are gone, and that no repair is cleaning up. A uid never comes back.
   * The first doubt is reported, since one record may hold thousands.
   */
  async goneAmong(claims: Holder[], object: ObjectRef, report: (fault: Fault) => void): Promise<Holder[]> {
    const gone: Holder[] = [];
    let doubt: Fault | undefined;
    // A claim without a name may be of any namespace. If one owner is outside ours, those may be too.
    const isShared = claims.some(({ namespace }) => !covers(this.scope, namespace));
    const judged = isShared ? claims.filter(({ name }) => name !== undefined) : claims;
    await forEachBounded(judged, IN_FLIGHT, async (claim) => {
      try {
        if (await this.isGone(claim, object)) gone.push(claim);
      } catch (err) {
        doubt ??= toFault(err);
      }
    });
    if (doubt) report(doubt);
    const repairing = new Set(repairsOn(this.scope.api).values());
    return gone.filter(({ uid }) => !repairing.has(uid));
  }

  private async isGone(claim: Holder, object: ObjectRef): Promise<boolean> {
    const { uid, namespace, name } = claim;
    const { owners, refusal } = this.all;
    const listed = owners.get(uid)?.ref;
    if (listed && name !== undefined && (name !== listed.name || namespace !== listed.namespace))
      throw this.unbelievable(object, claim, "with another owner's uid");
    if (listed) return false;
    if (!covers(this.scope, namespace))
      throw this.unbelievable(object, claim, 'which is outside `namespaces`');
    if (!refusal) return true;
    if (name === undefined) throw refusal;
    const id = `${uid} ${namespace ?? ''}/${name}`;
    if (!this.lookUps.has(id)) this.lookUps.set(id, readOwner(this.scope, claim, this.signal));
    try {
      return !(await this.lookUps.get(id));
    } catch (err) {
      if (isFault(err, 'INVALID_OBJECT'))
        throw this.unbelievable(object, claim, 'which no owner can be called');
      if (!isFault(err, 'FORBIDDEN')) throw err;
      throw new Fault('FORBIDDEN', `Kept a hold on ${describeRef(object)}. ${err.message}`, { cause: err });
    }
  }

  private unbelievable(object: ObjectRef, { kind, namespace, name = '' }: Holder, why: string): Fault {
    return new Fault(
      'INVALID_HOLD',
      `Kept a hold on ${describeRef(object)}: its annotation ${holdersAnnotation(this.scope.key)} names ` +
        `${cut(describeRef({ kind, namespace, name }))}, ${why}. If nothing needs the object, remove its key ` +
        'with `kube-finalizers remove`.',
    );
  }
}
