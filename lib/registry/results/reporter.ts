// Tells people and observers what one call did, and why keys stay.
import { toFault } from '../../base/fault';
import { deletedAt, isTerminating, type KubeObject } from '../../base/object';
import { explanationOf } from '../../reporting/annotations';
import type { Explained } from '../../reporting/explain';
import { changesObject, owesCleanup, type Plan } from '../plan/plan';
import { pendingOf, soonestOf, type Summary } from './result';
import type { Call } from '../services';

export class Reporter<T extends KubeObject> {
  constructor(private readonly call: Call<T>) {}

  /** What is given up or skipped is said before the write, whose reply may be lost. */
  beforeWrite({ leaving, missed }: Plan): void {
    const { known, announcer } = this.call;
    for (const { key, message } of missed) {
      if (!known.of(key).removalSent) announcer.skipped(known.ref, key, message);
      known.of(key).removalSent = true;
    }
    for (const key of leaving) {
      const ofKey = known.of(key);
      ofKey.removalSent = true;
      if (!known.finished.has(key) || !ofKey.last || ofKey.gaveUp) continue;
      ofKey.gaveUp = true;
      announcer.emit({ type: 'gaveUp', object: known.ref, key, message: ofKey.last.message });
    }
  }

  afterWrite({ add, remove }: Plan): void {
    const { known, announcer } = this.call;
    announcer.changed(known.ref, 'Added', add);
    announcer.changed(known.ref, 'Removed', remove);
  }

  /** The end of a clean call: no key is unfinished, and nothing that was said needs taking back. */
  hasNothingToSay(plan: Plan, object: T): boolean {
    const { known, options, registrations } = this.call;
    if (
      plan.run.length + plan.blocked.length + plan.undecided.length + plan.kept.length > 0 ||
      changesObject(plan)
    )
      return false;
    if (options.condition || known.pending.length > 0 || known.handlerRunning) return false;
    return registrations.names.every((name) => explanationOf(object, name) === undefined);
  }

  /** Brings the annotations and the condition in line. */
  async explain(
    summary: Summary<T>,
    { serverAnswered, mayHaveVanished }: { serverAnswered: boolean; mayHaveVanished: boolean },
  ): Promise<Explained<T>> {
    const { store, known, signal, registrations } = this.call;
    const { object, keys, faults } = summary;
    const unchanged = { object, statusUpdated: false };
    const isThrottled = (): boolean => known.schedule.throttled !== undefined;
    const quiet = keys.filter((key) => key.quiet);
    if (signal?.aborted || isThrottled()) return unchanged;
    if (!serverAnswered && (faults.length > 0 || quiet.length > 0)) return unchanged;

    const unfinished = keys.flatMap(({ heldAs, ...state }) =>
      heldAs === undefined ? [] : { ...state, heldAs },
    );
    const untouched = new Set(quiet.map(({ heldAs }) => heldAs));
    const names = registrations.names.filter((name) => !untouched.has(name));
    const explained = await store.explain(object, { names, unfinished, delayMs: soonestOf(summary) ?? 0 });
    // With no report to write, only a read can tell.
    if (!mayHaveVanished || explained.object !== object || isThrottled()) return explained;
    const current = await store.read(object).catch((err: unknown) => {
      known.schedule.obey(toFault(err));
      return object;
    });
    return current ? explained : { ...explained, object: undefined };
  }

  announce(summary: Summary<T>, plan: Plan): void {
    const { known, memory, announcer, signal } = this.call;
    const { object, state } = summary;
    // A shutdown says nothing about the keys, and must not raise a Warning for each.
    if (signal?.aborted || !known.id || state === 'gone') return;
    const pending = pendingOf(summary);
    const before = new Map(known.pending.map((entry) => [entry.key, entry]));
    const still = new Set(pending.map(({ key }) => key));
    for (const key of known.unfinishedKeys()) if (!still.has(key)) memory.skipped(known, key);
    memory.setPending(known, pending);
    const since = isTerminating(object) ? deletedAt(object) : undefined;
    for (const { key, reason, message, heldAs, quiet, paused, faults } of summary.keys) {
      if (heldAs === undefined) continue;
      const same = before.get(key)?.reason === reason && before.get(key)?.message === message;
      const ofKey = known.of(key);
      const tried = ofKey.ranUnannounced || (faults.length === 0 && reason === 'failed');
      ofKey.ranUnannounced = false;
      // A loop that is stopping has forgotten which keys it removed, and reads nothing to find out.
      ofKey.owed = this.call.host?.startsHandlers !== false && owesCleanup(plan, key);
      // In a paced call, a retry that ends as the last one did costs no request for its Event.
      const repeat = !tried ? 'none' : this.call.paced ? 'count' : 'write';
      const silent = known.schedule.throttled !== undefined || (quiet && reason !== 'failed');
      const event = { type: 'pending', object: known.ref, key, reason, message, deletedAt: since } as const;
      announcer.pending(paused ? { ...event, paused } : event, silent ? 'none' : same ? repeat : 'write');
    }
  }
}
