import { type Fault, isFault, toFault } from '../../base/fault';
import type { KubeObject } from '../../base/object';
import type { Call } from '../call';
import type { Plan } from '../plan/types';
import { versionOf } from '../state/fingerprint';
import { NO_STATUS, WAITING } from '../state/key';
import { failedReason, reasonOfFaults } from '../state/reason';
import type { Store } from '../stores/store';
import type { View } from './view';

/** The steps of a sync that change the object, and the account of what they have changed. */
export class Writer<T extends KubeObject> {
  readonly added = new Set<string>();
  readonly removed = new Set<string>();
  updated = false;
  statusUpdated = false;
  /** A write failed, but the work could go on. */
  private fault: Fault | undefined;

  /** A key whose write fails is added to `tried`. */
  constructor(
    private readonly view: View<T>,
    private readonly call: Call,
    private readonly store: Store<T>,
    private readonly tried: Set<string>,
  ) {}

  takeFault(): Fault | undefined {
    const { fault } = this;
    this.fault = undefined;
    return fault;
  }

  /** A handler's status is stored before its key goes. If that is refused, the handler must run again. */
  async writeStatus(name: string): Promise<void> {
    const { view } = this;
    const key = this.call.state.of(name);
    let written: { object: T | undefined; changed: boolean };
    try {
      written = await this.store.writeStatus(view.object, key.status);
    } catch (err) {
      if (stopsEverything(err)) throw err;
      const fault = toFault(err);
      const { message, faults } = failedReason(name, fault.code, fault.message, fault);
      const earlier = key.state.is === 'given up' ? key.state.reason : key.reason;
      if (key.state.is === 'succeeded') key.retry.backOff();
      key.state = WAITING;
      key.status = NO_STATUS;
      key.reason = reasonOfFaults(message, [...(earlier?.faults ?? []), ...faults]);
      this.tried.add(name);
      return;
    }
    key.status = NO_STATUS;
    this.statusUpdated ||= written.changed;
    if (written.object !== view.object) view.see(written.object);
  }

  async writeKeys(): Promise<void> {
    const { view, store } = this;
    const { services, state } = this.call;
    const fight = services.rewrites.additionDelay(state.ref, view.plan.add);
    if (fight) throw fight.fault;
    const planFor = (copy: T): Plan => {
      if (copy !== view.object) view.see(copy);
      if (view.source === 'fresh' && view.mustAskPause(false)) view.askPause();
      this.reportLosses(view.plan);
      if (!state.terminating && view.plan.leaving.length > 0)
        services.memory.noteRelease(state.ref.uid, versionOf(view.object));
      return view.plan;
    };
    try {
      const written = await store.writeKeys(view.object, planFor, (plan) => this.stored(plan));
      if (written !== view.object) view.see(written);
    } catch (err) {
      if (stopsEverything(err)) throw err;
      this.refused(toFault(err));
    }
  }

  /** A removal that fails holds up only its own keys, and does not make their handlers run again. */
  private refused(fault: Fault): void {
    const { view } = this;
    const { state, services } = this.call;
    // A missing key has nowhere to show a failure, so that is the whole object's.
    const isMissing = (name: string): boolean => view.plan.missing.some(({ key }) => key === name);
    const finished = view.plan.leaving.filter((name) => state.of(name).finished && !isMissing(name));
    for (const name of finished) {
      const key = state.of(name);
      key.reason = reasonOfFaults(fault.message, [fault]);
      key.unreported = true;
      key.retry.mark = state.changes.mark;
      key.retry.backOff(0, (delayMs) => services.spreader.spread(name, delayMs));
      this.tried.add(name);
    }
    view.age();
    if (finished.length > 0) return;
    // A drop rests on `when`, so it loses to any other write.
    if (fault.code !== 'CONFLICT' || !view.plan.needsExactVersion || !state.terminating) throw fault;
    view.keepDropped = true;
    this.fault = fault;
  }

  /** Before the write, whose reply may be lost. */
  private reportLosses({ leaving, missed }: Plan): void {
    const { state, services } = this.call;
    for (const { key: name, message } of missed) {
      if (state.of(name).loss !== 'reported') services.announcer.skipped(state.ref, name, message);
      state.of(name).loss = 'reported';
    }
    for (const name of leaving) {
      const key = state.of(name);
      if (key.loss === 'reported') continue;
      key.loss = undefined;
      if (key.state.is !== 'given up') continue;
      key.loss = 'reported';
      services.announcer.emit({
        type: 'gaveUp',
        object: state.ref,
        key: name,
        message: key.state.reason.message,
      });
    }
  }

  private stored({ add, remove, leaving, outdated, records }: Plan): void {
    const { state, services } = this.call;
    const { announcer, rewrites } = services;
    for (const key of add) this.added.add(key);
    for (const key of remove) this.removed.add(key);
    this.updated ||= add.length + remove.length + records.size > 0;
    announcer.changed(state.ref, 'Added', add);
    announcer.changed(state.ref, 'Removed', remove);
    if (leaving.length > 0) rewrites.forget(state.id);
    if (add.length > 0 && this.store.storesAtOnce) rewrites.added(state.id, add);
    if (outdated.some((name) => remove.includes(name))) rewrites.migrated(state.id);
  }
}

function stopsEverything(err: unknown): boolean {
  return (
    isFault(err, 'ABORTED') || isFault(err, 'THROTTLED') || (isFault(err) && err.retryAfterMs !== undefined)
  );
}
