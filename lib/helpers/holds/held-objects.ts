import { BoundedMap } from '../../base/bounded-map';
import { abortedBy, Fault, isFault, toFault } from '../../base/fault';
import {
  describeRef,
  hasFinalizer,
  isTerminating,
  type KubeObject,
  type ObjectRef,
  refTo,
} from '../../base/object';
import { orAbort } from '../../base/time';
import { type GuardedOptions, patchUntilSettled } from '../../cluster/guarded';
import type { PatchOp } from '../../cluster/patches';
import type { Holder } from '../../reporting/holds';
import { type Calls, gather, whenAllAbort } from './batches';
import { type Change, FLAWS, type Needers, type Plan, planChanges } from './claims';
import { idOf, type Need } from './needs';
import type { OwnerList } from './owner-list';
import type { Scope } from './scope';
import { shorten } from './swap';
import type { Warnings } from './warnings';
import type { WhoNeeds } from './who-needs';

/** How often a batch starts again, after losing all its tries to other replicas or meeting a namesake. */
const ROUNDS = 4;
/** A write costs more the more claims it carries, so a batch may wait this long for each of them. */
const WAIT_MS_PER_CLAIM = 0.04;
/** The share of the calls under way that a batch waits for. The rest keep the server busy meanwhile. */
const QUORUM = 0.75;

/** A sweep's list of the owners. It serves an object that has not changed since before it began: see shared-lists.ts. */
export interface Listed {
  owners: OwnerList;
  /** The object's, before the list began. */
  resourceVersion: string | undefined;
  /** Gets the claims that were restored from the list. The sweep must check that their owners have not let go. */
  onRestored(object: ObjectRef, claims: Holder[]): void;
}

interface Request {
  change: Change;
  listed: Listed | undefined;
  signal: AbortSignal | undefined;
  resolve: (plan: Plan | undefined) => void;
  reject: (fault: Fault) => void;
}

/** An object that shows a batch's changes, and the plan that finds nothing left to do on it. */
interface Stored {
  object: KubeObject;
  plan: Plan;
}

/** What this process last saw of a held object. */
export interface Sighting {
  holders: ReadonlyMap<string, Holder>;
  terminating: boolean;
}

/**
 * Reads and writes needed objects, as metadata. Each has one request in flight, and the changes that arrive
 * meanwhile share the next. One write for each owner would conflict with the others and carry the whole record.
 */
export class HeldObjects {
  readonly sightings = new BoundedMap<string, Sighting>();
  private readonly queues = new Map<string, Request[]>();

  constructor(
    private readonly scope: Scope,
    private readonly options: GuardedOptions<KubeObject>,
    private readonly calls: Calls,
    private readonly whoNeeds: WhoNeeds,
    private readonly warnings: Warnings,
  ) {}

  /**
   * Resolves once a reply that was asked for after this call shows the change: to the object's key and claims,
   * or to undefined if it is gone.
   */
  async apply(
    need: Need,
    change: Change,
    signal: AbortSignal | undefined,
    listed?: Listed,
  ): Promise<Pick<Plan, 'keyed' | 'holders'> | undefined> {
    if (signal?.aborted) throw abortedBy(signal);
    const outcome = new Promise<Plan | undefined>((resolve, reject) => {
      const request = { change, listed, signal, resolve, reject };
      const queue = this.queues.get(idOf(need));
      if (queue) queue.push(request);
      else void this.drain(need, [request]);
    });
    return orAbort(outcome, signal);
  }

  private async drain(need: Need, queue: Request[]): Promise<void> {
    const id = idOf(need);
    this.queues.set(id, queue);
    // Lets the changes of this very tick join the first batch.
    await Promise.resolve();
    let last: KubeObject | undefined;
    while (queue.length > 0) {
      const batch = queue.splice(0);
      const { signal, dispose } = whenAllAbort(batch);
      try {
        const stored = await this.store(need, batch, last, signal);
        last = stored?.object;
        this.settle(need, batch, stored);
      } catch (err) {
        last = undefined;
        for (const { reject } of batch) reject(toFault(err));
      }
      dispose();
      const claims = this.sightings.get(id)?.holders.size ?? 0;
      await gather(
        this.scope.api,
        claims * WAIT_MS_PER_CLAIM,
        () => queue.length >= this.calls.count * QUORUM,
      );
    }
    this.queues.delete(id);
  }

  private settle(need: Need, batch: Request[], stored: Stored | undefined): void {
    const holders = stored?.plan.holders;
    if (!stored || !holders?.size) this.sightings.delete(idOf(need));
    else this.sightings.set(idOf(need), { holders, terminating: isTerminating(stored.object) });
    for (const { change, signal, resolve, reject } of batch) {
      const fault = stored ? stored.plan.refusals.get(change) : missing(need, change);
      if (fault) reject(fault);
      else resolve(stored?.plan);
      if (fault || signal?.aborted) continue;
      if (change.type === 'claim') this.whoNeeds.claimed(need, change.holder);
      if (change.type === 'release' && !holders?.has(change.uid)) this.whoNeeds.released(need, change.uid);
    }
  }

  /** Writes the batch, and asks who needs the object when the plan calls for that. Undefined if it is gone. */
  private async store(
    need: Need,
    batch: Request[],
    last: KubeObject | undefined,
    signal: AbortSignal,
  ): Promise<Stored | undefined> {
    let needers: Needers | undefined;
    const undone: Change[] = [];
    const restored = new Map<string, Holder>();
    let flaw: Plan['flaw'];
    const planFor = (object: KubeObject): Plan => {
      const changes = batch.filter(({ signal }) => !signal?.aborted).map(({ change }) => change);
      const plan = planChanges(object, refTo(need, object), this.scope.key, [...changes, ...undone], needers);
      for (const holder of plan.restored) restored.set(holder.uid, holder);
      flaw ??= plan.flaw;
      return plan;
    };

    let stored = await this.write(need, planFor, last, signal);
    if (stored?.plan.asksWhoNeeds) {
      const [ref, listed] = [refTo(need, stored.object), this.usableList(batch, stored.object)];
      const owners = listed?.owners ?? this.whoNeeds.listSince(ref, stored.object.metadata?.resourceVersion);
      needers = await this.whoNeeds.find(ref, [], signal, owners);
      stored = await this.write(need, planFor, stored.object, signal);
      if (listed && restored.size > 0) {
        listed.onRestored(ref, [...restored.values()]);
        restored.clear();
      }
    }
    // An owner that let go between the list and our write found no claim to remove, so that falls to us.
    while (stored && restored.size > 0) {
      needers = await this.whoNeeds.find(refTo(need, stored.object), restored.values(), signal);
      if (needers === 'unlisted') break;
      for (const { uid } of needers) restored.delete(uid);
      if (restored.size === 0) break;
      for (const { uid, revision } of restored.values())
        undone.push({ type: 'release', uid, below: revision + 1 });
      restored.clear();
      stored = await this.write(need, planFor, stored.object, signal);
    }
    if (flaw) this.warnings.rebuilt(need, FLAWS[flaw]);
    return stored;
  }

  private usableList(batch: Request[], object: KubeObject): Listed | undefined {
    const listed = batch[0]?.listed;
    if (!listed || batch.some((request) => request.listed !== listed)) return undefined;
    const isUnchanged = listed.resourceVersion && listed.resourceVersion === object.metadata?.resourceVersion;
    // No list can free an object that lacks the key.
    return isUnchanged || !hasFinalizer(object, this.scope.key) ? listed : undefined;
  }

  private async write(
    need: Need,
    plan: (object: KubeObject) => Plan,
    old: KubeObject | undefined,
    signal: AbortSignal,
  ): Promise<Stored | undefined> {
    const { api } = this.scope;
    const options = { ...this.options, signal };
    const plans = new WeakMap<KubeObject, Plan>();
    const planFor = (object: KubeObject): Plan => {
      const made = plans.get(object) ?? plan(object);
      plans.set(object, made);
      return made;
    };
    // An old copy may start a write, which tests it. Only a new one can show that there is nothing to write.
    let start = old && planFor(old).ops.length > 0 ? old : undefined;
    for (let round = 1; ; round++, start = undefined) {
      start ??= await api.get(need, options);
      if (!start) return undefined;
      try {
        const first = start;
        const decide = (copy: KubeObject): PatchOp[] =>
          copy === first ? shorten(planFor(copy).ops, copy) : planFor(copy).ops;
        const object = await patchUntilSettled(api, refTo(need, start), start, decide, options);
        if (object) return { object, plan: planFor(object) };
        if (round === ROUNDS) throw recreated(need);
      } catch (err) {
        // Other replicas have no claim left to write when the last key goes, so another round would not help.
        if (round === ROUNDS || !isFault(err, 'CONFLICT') || err.details?.verb === 'update') throw err;
      }
    }
  }
}

function missing(need: Need, { type }: Change): Fault | undefined {
  if (type === 'release' || type === 'rebuild') return undefined;
  return new Fault(
    'NEEDED_MISSING',
    `Cannot hold ${describeRef(need)}: it does not exist. Create it, or name another object.`,
  );
}

function recreated(need: Need): Fault {
  return new Fault(
    'CONFLICT',
    `Could not patch ${describeRef(need)}: it was deleted before each of ${ROUNDS} tries. Look for a ` +
      'controller that re-creates it in a loop.',
  );
}
