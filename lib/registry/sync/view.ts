import { Fault } from '../../base/fault';
import { shareLargeFields } from '../../base/large';
import { describeRef, finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import type { Call } from '../call';
import type { Paused } from '../pause';
import { makePlan, type Plan } from '../plan/plan';
import type { Seen } from '../plan/types';
import { type Change, versionOf } from '../state/fingerprint';
import { type Key, REMOVED } from '../state/key';

/** The newest copy of one object, and the plan for it. Each copy that it takes in updates the object's state. */
export class View<T extends KubeObject> {
  plan: Plan;
  /** `given` is the caller's copy, `fresh` the server's, and `aged` the server's after a wait. */
  source: 'given' | 'fresh' | 'aged' | 'gone' = 'given';
  /** What `pause` last answered, and whether that was about this very copy. */
  paused: Paused | undefined;
  askedPause = false;
  /** A removal by `unmatched: 'drop'` has lost every race, so the work goes on without it. */
  keepDropped = false;
  private hint: Change | undefined;
  private readonly seen: Seen;

  /** `doubted` says that the object has been seen further on in its deletion than this copy shows. */
  constructor(
    public object: T,
    private readonly call: Call,
    private doubted: boolean,
  ) {
    const { state } = call;
    this.seen = {
      held: (key) => state.keys.get(key)?.wasHeld === true,
      started: (key) => state.keys.get(key)?.wasStarted === true,
    };
    if (isTerminating(object)) this.noteDeletion();
    this.paused = state.obstacle?.is === 'pause' ? state.obstacle.paused : undefined;
    this.plan = this.replan();
  }

  /** The caller's copy is at odds with what has been seen before. Usually it is stale, but etcd can be restored. */
  get contradicted(): boolean {
    const { state } = this.call;
    if (this.source !== 'given') return false;
    if (this.doubted || isTerminating(this.object) !== state.terminating) return true;
    for (const [name, key] of state.keys)
      if (key.state.is === 'removed' && this.plan.active.has(name)) return true;
    return false;
  }

  /** The caller's copy may show a key that this registry has since removed from the live object. */
  get outdated(): boolean {
    const { state, services } = this.call;
    return this.source === 'given' && services.memory.predatesRelease(state.ref.uid, this.object);
  }

  /** What the caller's copy suggests has changed. Only the server's copy can confirm it. */
  get hintedChange(): Change {
    if (this.source !== 'given') return 'none';
    return (this.hint ??= this.call.state.changes.shownBy(this.object));
  }

  /** Takes in a copy from the server, or the fact that there is none. */
  see(copy: T | undefined): void {
    const { state, services } = this.call;
    this.source = copy ? 'fresh' : 'gone';
    if (!copy) return;
    const revived = isTerminating(this.object) && !isTerminating(copy);
    this.object = copy === this.object ? copy : shareLargeFields(copy, this.object);
    this.askedPause = false;
    if (revived || this.doubted) services.memory.forgetEnd(state.ref.uid);
    this.doubted = false;
    if (isTerminating(copy)) this.noteDeletion();
    else state.setTerminating(false);
    state.changes.saw(copy, state.obstacle !== undefined || state.some(awaitsChanges));
    this.replan();
    if (!revived) return;
    const fix = 'Delete it on the server; do not set deletionTimestamp by hand';
    const message = `This copy of ${describeRef(state.ref)} is terminating, but the server's is not. ${fix}.`;
    throw new Fault('INVALID_OBJECT', message);
  }

  /** Time has passed, so nothing more may be destroyed on the word of this copy. */
  age(): void {
    if (this.source === 'fresh') this.source = 'aged';
    this.askedPause = false;
  }

  /** Whether `pause` stands between this copy and a handler's start, or the loss of a key. */
  mustAskPause(wouldStart: boolean): boolean {
    const { pause, state } = this.call;
    if (!pause || this.askedPause) return false;
    if (this.paused) return this.source === 'fresh';
    return (
      wouldStart ||
      this.plan.kept.length > 0 ||
      state.some((key) => key.state.is === 'given up' && !key.reason)
    );
  }

  /** Forgets a pause that holds nothing up any more. */
  dropIdlePause(): void {
    const { plan, call } = this;
    if (!this.paused || plan.kept.length > 0) return;
    const isHeldUp = ({ key }: { key: string }): boolean => call.state.keys.get(key)?.state.is !== 'running';
    if (!plan.run.some(isHeldUp) && plan.missing.length === 0) this.paused = undefined;
  }

  askPause(): void {
    const { pause, state } = this.call;
    this.paused = pause?.(this.object);
    this.askedPause = true;
    for (const key of this.paused ? state.keys.values() : []) {
      // A key that was about to be given up gets its whole time again once the pause is over.
      if (key.state.is === 'given up') key.startAfresh();
      key.firstTriedAt = undefined;
    }
    this.replan();
  }

  replan(): Plan {
    const { registrations, state, services, pause, nested } = this.call;
    // Until `pause` has allowed it for this very copy, only a key whose handler has succeeded may go.
    const keepKeys = pause !== undefined && (!this.askedPause || this.paused !== undefined);
    const finished = new Set<string>();
    const running = new Set<string>();
    for (const [name, key] of state.keys) {
      const { is } = key.state;
      if (is === 'running') running.add(name);
      const mayGo = is === 'succeeded' || (is === 'given up' && !keepKeys);
      if (mayGo && !key.reason && key.status.length === 0) finished.add(name);
    }
    const { seen, keepDropped } = this;
    const keepOutdated = services.rewrites.migrationDelay(state.id) > 0;
    const progress = { finished, running, seen, nested, keepOutdated, keepDropped, keepKeys };
    this.plan = makePlan(registrations, this.object, progress);
    if (!this.contradicted) this.updateKeys();
    return this.plan;
  }

  private noteDeletion(): void {
    const { state, services, registrations } = this.call;
    const list = new Set(finalizersOf(this.object));
    state.setTerminating(true);
    services.rewrites.forget(state.id);
    services.memory.noteDeleted(state.ref.uid, versionOf(this.object));
    for (const { key, names } of registrations.all) {
      if (names.some((name) => list.has(name))) state.of(key).wasHeld = true;
    }
  }

  /** Ends the work on each key that the plan no longer has any for. */
  private updateKeys(): void {
    const { state, services } = this.call;
    const isOlder = this.source === 'given' && versionOf(this.object) < state.changes.version;
    for (const [name, key] of state.keys) {
      if (this.plan.active.has(name)) {
        if (key.state.is === 'removed') key.startAfresh();
      } else if (!state.terminating) {
        // On the word of even an older copy, the caller may now provision what a finished cleanup has deleted.
        if (!isOlder || key.finished) key.startAfresh();
      } else if (!isOlder && key.state.is !== 'removed') {
        const forced = key.loss === 'owed';
        services.memory.reportIfForced(state, name);
        if (forced && key.state.is === 'running')
          key.state.abort(new Fault('ABORTED', `Someone removed ${name}.`));
        key.startAfresh();
        if (key.state.is !== 'running') key.state = REMOVED;
      }
    }
  }
}

/** Whether a change from now on could make the key run again. */
function awaitsChanges({ state, reason }: Key): boolean {
  return state.is === 'running' || reason !== undefined;
}
