// Tells people and observers what one call did, and why keys stay.
import { toFault } from '../../base/fault';
import { deletedAt, isTerminating, type KubeObject } from '../../base/object';
import { pendingAnnotation } from '../../reporting/annotations';
import type { Explained } from '../../reporting/explain';
import { changesObject, type Plan } from '../plan/plan';
import { type Outcome, pendingOf, soonestOf } from './result';
import { type Call, ownJob } from '../services';

export class Reporter<T extends KubeObject> {
  constructor(private readonly call: Call<T>) {}

  /** Giving up is said before the removal, whose reply may be lost. */
  beforeWrite({ leaving }: Plan): void {
    const { known, announcer } = this.call;
    for (const key of leaving) {
      const memory = known.of(key);
      memory.letGo = true;
      if (!known.finished.has(key) || !memory.last || memory.gaveUp) continue;
      memory.gaveUp = true;
      announcer.emit({ type: 'gaveUp', object: known.ref, key, message: memory.last.message });
    }
  }

  afterWrite({ add, remove, missed }: Plan): void {
    const { known, announcer } = this.call;
    announcer.changed(known.ref, 'Added', add);
    announcer.changed(known.ref, 'Removed', remove);
    for (const { key, message } of missed) announcer.skipped(known.ref, key, message);
  }

  /** The end of a clean call: no key is unfinished, and nothing that was said needs taking back. */
  hasNothingToSay(plan: Plan, object: T): boolean {
    const { known, options, registrations } = this.call;
    if (plan.run.length + plan.blocked.length + plan.undecided.length > 0 || changesObject(plan))
      return false;
    if (options.condition || known.pending.length > 0 || known.handlerRunning) return false;
    return registrations.names.every((name) => pendingAnnotation(object, name) === undefined);
  }

  /** Brings the annotations and the condition in line. `heard`: the server has answered in this call. */
  async explain(
    outcome: Outcome<T>,
    { heard, mayHaveVanished }: { heard: boolean; mayHaveVanished: boolean },
  ): Promise<Explained<T>> {
    const { store, known, signal, registrations } = this.call;
    const { object, keys, faults } = outcome;
    const unchanged = { object, statusUpdated: false };
    const isThrottled = (): boolean => known.schedule.throttled !== undefined;
    const quiet = keys.filter((key) => key.quiet);
    if (signal?.aborted || isThrottled()) return unchanged;
    if (!heard && (faults.length > 0 || quiet.length > 0)) return unchanged;

    const unfinished = keys.flatMap(({ heldAs, ...state }) =>
      heldAs === undefined ? [] : { ...state, heldAs },
    );
    const untouched = new Set(quiet.map(({ heldAs }) => heldAs));
    const names = registrations.names.filter((name) => !untouched.has(name));
    const explained = await store.explain(object, { names, unfinished, delayMs: soonestOf(outcome) ?? 0 });
    // With no report to write, only a read can tell.
    if (!mayHaveVanished || explained.object !== object || isThrottled()) return explained;
    const current = await store.read(object).catch((err: unknown) => {
      known.schedule.obey(toFault(err));
      return object;
    });
    return current ? explained : { ...explained, object: undefined };
  }

  announce(outcome: Outcome<T>): void {
    const { known, memory, announcer, signal } = this.call;
    const { object, state } = outcome;
    // A shutdown is no news about the keys, and must not raise a Warning for each.
    if (signal?.aborted || !known.id || state === 'gone') return;
    const pending = pendingOf(outcome);
    const before = new Map(known.pending.map((entry) => [entry.key, entry]));
    const still = new Set(pending.map(({ key }) => key));
    for (const key of known.unfinishedKeys()) if (!still.has(key)) memory.skipped(known, key);
    memory.setPending(known, pending);
    const since = isTerminating(object) ? deletedAt(object) : undefined;
    for (const { key, reason, message, heldAs, quiet, faults } of outcome.keys) {
      if (heldAs === undefined) continue;
      const same = before.get(key)?.reason === reason && before.get(key)?.message === message;
      const tried = known.peek(key)?.tried === true || (faults.length === 0 && reason === 'failed');
      if (known.peek(key)) known.of(key).tried = false;
      // Under the loop, a retry that ends as the last one did costs no request for its Event.
      const repeat = !tried ? 'none' : ownJob(this.call) ? 'count' : 'write';
      const silent = known.schedule.throttled !== undefined || (quiet && reason !== 'failed');
      const event = { type: 'pending', object: known.ref, key, reason, message, deletedAt: since } as const;
      announcer.pending(event, silent ? 'none' : same ? repeat : 'write');
    }
  }
}
