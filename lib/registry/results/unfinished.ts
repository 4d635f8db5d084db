// Why each unfinished key is so, and when it needs another call. Nothing here has side effects.
import { finalizersOf, type KubeObject } from '../../base/object';
import { jitter } from '../../base/time';
import { explanationOf, showsRun, YET_TO_RUN } from '../../reporting/annotations';
import { cutMessage, missingKeyMessage } from '../../reporting/missing-key';
import type { Registration } from '../keys/registration';
import { owesCleanup } from '../plan/plan';
import type { Key } from '../state/key';
import {
  blockedReason,
  failedReason,
  NO_FAULTS,
  plain,
  type Reason,
  stillRunningReason,
  waitingReason,
} from '../state/reason';
import { SOON_MS, WAIT_MS } from '../state/retry';
import { dueInMs, obstacleWaiter, waiterOf } from '../sync/due';
import type { Sync } from '../sync/sync';

/** A handler that has run for this long is explained on the object. It is just past the default timeout. */
const EXPLAIN_AFTER_MS = 30_500;
/** The registry hears when a handler answers or a slot comes free, so this delay is only a fallback. */
const FALLBACK_MS = 300_000;

interface Why extends Reason {
  delayMs?: number | undefined;
  /** Not worth a request: the key waits its turn, or its handler has not been running for long. */
  quiet?: boolean;
  paused?: boolean;
}

export interface UnfinishedKey extends Why {
  key: string;
  /** The name under which the object holds it. Undefined if it has no cleanup to wait for, and so is not pending. */
  heldAs: string | undefined;
}

export function unfinishedKeys(sync: Sync<KubeObject>): UnfinishedKey[] {
  return sync.view.source === 'gone' ? [] : new Explainer(sync).all();
}

class Explainer {
  /** When the object's obstacle is looked at again. */
  private readonly lookInMs: number | undefined;

  constructor(private readonly sync: Sync<KubeObject>) {
    const waiter = obstacleWaiter(sync.call.state);
    this.lookInMs = waiter && dueInMs(waiter, sync.call, sync.view, sync.since);
  }

  all(): UnfinishedKey[] {
    const { call, view } = this.sync;
    const { registrations, state } = call;
    const { plan, object } = view;
    const list = new Set([...finalizersOf(object), ...plan.caughtUp]);
    const keys: UnfinishedKey[] = [];
    const add = (key: string, heldAs: string | undefined, why: Why | undefined): void => {
      // An explanation beside no record would read as a sign that the key has run, or was removed by force.
      const quiet = why?.quiet === true || plan.records.size > 0;
      if (why) keys.push({ ...why, key, heldAs, quiet, message: cutMessage(why.message) });
    };
    for (const registration of registrations.all) {
      const { key, names } = registration;
      const heldAs = names.find((name) => list.has(name));
      const undecided = plan.undecided.find((one) => one.registration === registration);
      if (state.terminating) {
        if (heldAs && (plan.active.has(key) || key === plan.anchor || plan.kept.includes(heldAs)))
          add(key, heldAs, this.whyPending(registration));
      } else if (undecided) add(key, undefined, this.whenFailed(key, undecided.cause));
      else if (heldAs && plan.active.has(key)) {
        const cleans = owesCleanup(plan, key) || plan.kept.includes(heldAs) || state.keys.get(key)?.finished;
        add(key, cleans ? heldAs : undefined, this.whyPending(registration));
      } else add(key, undefined, this.whyNotProceeding(key));
    }
    for (const key of registrations.retired.filter((name) => list.has(name)))
      add(
        key,
        key,
        (plan.kept.includes(key) && this.byPause()) || (state.terminating ? this.byFault() : undefined),
      );
    return keys;
  }

  private whyPending(registration: Registration): Why | undefined {
    const { call, view } = this.sync;
    const { plan } = view;
    const key = call.state.keys.get(registration.key);
    if (key?.state.is === 'running') return running(key, key.state.since);
    const blocked = plan.blocked.find((one) => one.registration === registration);
    // A restart must find this message, since it shows that the key has not been started.
    if (blocked?.missing) {
      const message = missingKeyMessage(call.state.ref, blocked.missing);
      return { ...blockedReason(message), delayMs: this.lookInMs };
    }
    const paused = this.byPause();
    if (paused) return paused;
    const undecided = plan.undecided.find((one) => one.registration === registration);
    if (undecided) return this.whenFailed(registration.key, undecided.cause);
    if (blocked) {
      // A report's reply can show that the key ahead is to be dropped, which is left to the next call.
      const soon = plan.remove.length + plan.kept.length > 0 ? SOON_MS : undefined;
      const delayMs = blocked.external ? this.lookInMs : soon;
      return { ...blockedReason(`waits for ${blocked.by().join(', ')}`), delayMs };
    }
    if (registration.key === plan.anchor && !key?.reason)
      return blockedReason(`holds the object for ${plan.caughtUp.join(', ')}`);
    return this.whyNotRunning(registration, key);
  }

  /** For a key that the plan allows to run, or to go. */
  private whyNotRunning(registration: Registration, key: Key | undefined): Why | undefined {
    const { call, view, store, heldBack } = this.sync;
    if (key?.state.is === 'queued')
      return queued(key, registration.concurrency, key.state.ticket.slots.allStuck, call.goesOn);
    if (key?.reason && key.state.is !== 'due')
      return { ...plain(key.reason), delayMs: dueInMs(waiterOf(key), call, view, this.sync.since) };
    const byFault = this.byFault();
    if (byFault && this.mayPassForStarted(registration, key))
      return { ...byFault, message: `${YET_TO_RUN}: ${byFault.message}` };
    if (byFault) return byFault;
    if (!store.storesAtOnce)
      return { ...blockedReason('waits for the removal of earlier keys to be stored'), delayMs: SOON_MS };
    const why = key?.reason ? plain(key.reason) : blockedReason(YET_TO_RUN);
    // The change that held it back brings a call of its own.
    return { ...why, delayMs: heldBack && !this.sync.isResumed ? WAIT_MS : SOON_MS, quiet: true };
  }

  /** A plain `failed` would be read as a sign of its start, which ends the wait for a missing key before it. */
  private mayPassForStarted(registration: Registration, key: Key | undefined): boolean {
    const { call, view } = this.sync;
    if (key?.wasStarted || call.registrations.allBefore(registration).length === 0) return false;
    return !registration.names.some((name) => showsRun(explanationOf(view.object, name) ?? 'blocked'));
  }

  /** A cleanup that is still at work could delete what the caller is about to provision. */
  private whyNotProceeding(name: string): Why | undefined {
    const { state, services } = this.sync.call;
    if (state.keys.get(name)?.state.is === 'running')
      return { ...waitingReason('the handler is running'), delayMs: FALLBACK_MS };
    if (services.stragglers.since(state.id, name) === undefined) return undefined;
    return { ...plain(stillRunningReason(name)), delayMs: WAIT_MS };
  }

  private whenFailed(key: string, cause: unknown): Why {
    const text = `\`when\` failed: ${this.sync.call.services.describe(cause)}`;
    return { ...plain(failedReason(key, 'WHEN_FAILED', text, cause)), delayMs: this.lookInMs ?? SOON_MS };
  }

  private byPause(): Why | undefined {
    const { paused } = this.sync.view;
    if (!paused) return undefined;
    const { message, fault } = paused;
    const delayMs = this.lookInMs;
    return fault
      ? { reason: 'failed', message, faults: [fault], delayMs }
      : { ...blockedReason(message), paused: true, delayMs };
  }

  /** The fault is the whole object's, and so not listed with the key. */
  private byFault(): Why | undefined {
    const { obstacle } = this.sync.call.state;
    return obstacle?.is === 'failed request'
      ? { reason: 'failed', message: obstacle.fault.message, faults: NO_FAULTS }
      : undefined;
  }
}

/** The last run's reason stands until the next has ended, so that the annotation does not flap. */
function running({ reason }: Key, since: number): Why {
  const leftMs = Math.ceil(since + EXPLAIN_AFTER_MS - performance.now());
  const why = reason ? plain(reason) : waitingReason('the handler is running');
  return { ...why, delayMs: leftMs > 0 ? leftMs : FALLBACK_MS, quiet: leftMs > 0 };
}

function queued(
  { reason, queuedAt }: Key,
  concurrency: number | undefined,
  stuck: boolean,
  keepsPlace: boolean,
): Why {
  const wait = concurrency ? `waits for a slot: \`concurrency\` is ${concurrency}` : 'waits for a worker';
  const blame = ', and each is kept by a handler that has ignored its timeout. Make it honour `signal`';
  const why = stuck ? waitingReason(wait + blame) : reason ? plain(reason) : waitingReason(wait);
  // Without a place in line it must ask again. Up to a tenth of the wait so far keeps a long line from asking all
  // the time, and the jitter keeps it from being away all at once, which would leave the slots idle.
  const waitedMs = performance.now() - (queuedAt ?? performance.now());
  const againMs = Math.min(Math.max(Math.ceil(jitter(waitedMs / 10)), SOON_MS), WAIT_MS);
  const delayMs = keepsPlace ? FALLBACK_MS : againMs;
  return { ...why, delayMs, quiet: !stuck };
}
