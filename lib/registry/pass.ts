import { abortedBy, Fault, isFault, toFault } from '../base/fault';
import { describeRef, isTerminating, type KubeObject } from '../base/object';
import type { ObjectMemory } from './memory';
import { type Plan, plan } from './plan';
import type { Registration } from './registration';
import type { Registrations } from './registrations';
import { failedSetback, type Setback } from './setback';
import { StatusBacklog } from './status-backlog';
import { changesKeys, type Store } from './store';
import { takeTurn, type Turn, type TurnContext } from './turn';

export interface PassContext<T> extends TurnContext {
  book: Registrations;
  store: Store<T>;
  detached: boolean;
  /** How long old and retired names must stay on a live object; 0 if they may go now. */
  outdatedDelayMs: number;
  /** Stop on finding the object terminating: a wrapper's inner keys must be cleaned up first. */
  liveOnly: boolean;
}

/** The work of one `finalize` call: plan, act, and plan again on the newer copy until nothing is left. */
export class Pass<T extends KubeObject> {
  /** The newest whole copy. */
  object: T;
  /** The plan for that copy. */
  plan: Plan;
  gone = false;
  /** The copy came from the server during this call. */
  fresh = false;
  statusUpdated = false;
  /** An old or retired name was removed from a live object. */
  migrated = false;
  /** The copy was terminating, but the server's is not. */
  revived = false;
  /** A handler has failed since the server was last heard from, perhaps because the object vanished. */
  inDoubt = false;
  /** What went wrong that is no handler's fault. */
  fault: Fault | undefined;
  readonly added = new Set<string>();
  readonly removed = new Set<string>();
  readonly setbacks = new Map<string, Setback>();
  private readonly finished = new Set<string>();
  private keepDropped = false;

  constructor(
    object: T,
    readonly context: PassContext<T>,
  ) {
    this.object = object;
    this.plan = this.planFor(object);
  }

  /** Never rejects. */
  async run(): Promise<void> {
    try {
      await this.advance();
    } catch (err) {
      this.fault = toFault(err);
    }
  }

  private async advance(): Promise<void> {
    const { book, store, signal, detached } = this.context;
    // Detached, no removal is stored until the caller does it, so a chain moves one link a call.
    let rounds = detached ? 1 : Infinity;
    while (!this.gone && !this.handedOver) {
      if (signal?.aborted) throw abortedBy(signal);
      const { plan } = this;
      const terminating = isTerminating(this.object);
      const ready = rounds > 0 ? plan.run.filter(({ key }) => !this.setbacks.has(key)) : [];
      // Retired names on a terminating object wait to share the handlers' patch. All else is written first.
      const mayWait = terminating && ready.length > 0 && !plan.exact && this.finished.size === 0;

      // A terminating object is read first, so that the fault can be reported on it.
      if (book.unknown[0] && (this.fresh || !terminating)) throw book.unknown[0];
      // No handler runs and no key is dropped on the word of a copy that may be stale.
      if (!this.fresh && (terminating || plan.exact || ready.length > 0)) {
        this.see(await store.read(this.object));
      } else if (changesKeys(plan) && !mayWait) {
        await this.writeKeys();
      } else if (ready.length > 0) {
        rounds--;
        await this.cleanUp(ready);
      } else {
        return;
      }
    }
  }

  get handedOver(): boolean {
    return this.context.liveOnly && isTerminating(this.object);
  }

  private planFor(object: T): Plan {
    const { book, outdatedDelayMs } = this.context;
    return plan(book, object, {
      finished: this.finished,
      keepOutdated: outdatedDelayMs > 0,
      keepDropped: this.keepDropped,
    });
  }

  private see(copy: T | undefined): void {
    this.fresh = true;
    this.inDoubt = false;
    if (!copy) this.gone = true;
    if (!copy || copy === this.object) return;
    if (isTerminating(copy) !== isTerminating(this.object)) {
      this.revived = !isTerminating(copy);
      // What a handler did for the live object may have been provisioned again before the deletion.
      this.finished.clear();
      this.setbacks.clear();
    }
    this.object = copy;
    this.plan = this.planFor(copy);
    if (this.revived) throw notDeleted(this.context.memory);
  }

  private async writeKeys(): Promise<void> {
    const planFor = (copy: T): Plan => {
      if (copy !== this.object) this.see(copy);
      return this.plan;
    };
    const onStored = ({ add, remove, outdated }: Plan): void => {
      for (const key of add) this.added.add(key);
      for (const key of remove) this.removed.add(key);
      this.migrated ||= outdated.some((name) => remove.includes(name));
    };
    try {
      this.see(await this.context.store.writeKeys(this.object, planFor, onStored));
    } catch (err) {
      // A drop loses to any other write. That must not stop the keys that do not depend on it.
      if (!isFault(err, 'CONFLICT') || !this.plan.exact || !isTerminating(this.object)) throw err;
      this.fault = err;
      this.keepDropped = true;
      this.plan = this.planFor(this.object);
    }
  }

  private async cleanUp(rules: readonly Registration[]): Promise<void> {
    const { signal } = this.context;
    const given = this.object;
    const turns = await Promise.all(rules.map((rule) => takeTurn(rule, given, this.context)));
    if (signal?.aborted) throw abortedBy(signal);
    this.inDoubt = turns.some(({ setback }) => setback?.reason === 'failed');
    for (const turn of turns) {
      if (this.gone || isTerminating(this.object) !== isTerminating(given)) break;
      await this.settle(turn);
    }
    this.plan = this.planFor(this.object);
  }

  /** Lets a finished key go, provided that its handler's status gets stored first. */
  private async settle(turn: Turn): Promise<void> {
    const { key, setback, finished } = turn;
    const memory = this.context.memory.of(key);
    if (finished) this.finished.add(key);
    else if (setback) this.setbacks.set(key, setback);
    try {
      await this.writeStatus(turn);
    } catch (err) {
      const { code, message } = toFault(err);
      if (code === 'ABORTED') throw err;
      const refused = failedSetback(key, memory, code, message, err);
      this.finished.delete(key);
      this.setbacks.set(key, { ...refused, faults: [...(setback?.faults ?? []), ...refused.faults] });
      return;
    }
    if (!setback || !finished || memory.gaveUp) return;
    // Said before the removal, whose reply may be lost.
    memory.gaveUp = true;
    this.context.announcer.emit({
      type: 'gaveUp',
      object: this.context.memory.ref,
      key,
      message: setback.message,
    });
  }

  private async writeStatus({ key, setback, finished, status }: Turn): Promise<void> {
    const { store, memory, detached } = this.context;
    if (status.length > 0) memory.of(key).status ??= new StatusBacklog();
    // Another key may have had the caller come back sooner than this one asked for.
    const paceMs =
      finished || detached ? undefined : Math.min(setback?.delayMs ?? 0, memory.requeueAfterMs ?? Infinity);
    const patches = memory.of(key).status?.take(status, paceMs);
    if (!patches?.length) return;
    const written = await store.writeStatus(this.object, patches);
    this.statusUpdated ||= written.patched;
    this.see(written.object);
  }
}

function notDeleted({ ref }: ObjectMemory): Fault {
  const fix = 'Delete it on the server; do not set deletionTimestamp by hand';
  return new Fault(
    'INVALID_OBJECT',
    `This copy of ${describeRef(ref)} is terminating, but the server's is not. ${fix}.`,
  );
}
