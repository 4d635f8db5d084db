// Brings one object as far as it can go now. Each step is chosen from the newest copy and the object's state
// alone, so the work can start at any time and for any reason.
import { abortedBy, type Fault, toFault } from '../../base/fault';
import { isTerminating, type KubeObject } from '../../base/object';
import { orTimeout } from '../../base/time';
import type { Call } from '../call';
import { invoke } from '../handlers/invoke';
import { giveUpMissingKeys } from '../handlers/settle';
import type { Registration } from '../keys/registration';
import { changesObject } from '../plan/plan';
import { versionOf } from '../state/fingerprint';
import { moment } from '../state/retry';
import type { Store } from '../stores/store';
import { beginRetries, callerHasSeen, noteEnqueues, obstacleWaiter, readyKeys, whyDue } from './due';
import { noteObstacle, waitsForOthers } from './obstacle';
import { View } from './view';
import { Writer } from './writer';

/** How long handlers that have just started are waited for, so that their keys share one write. */
export const BRIEF_MS = 900;

export interface SyncInput<T> {
  /** The newest copy at hand. */
  object: T;
  /** The copy that `finalize` was last given. */
  given: T;
  /** False if the registry goes on by itself. It then begins no retry. */
  asked: boolean;
  doubted: boolean;
}

export class Sync<T extends KubeObject> {
  readonly view: View<T>;
  readonly writer: Writer<T>;
  mayRetry: boolean;
  /** The keys whose handlers have been started, and how often some outlasted the brief wait. */
  readonly started = new Set<string>();
  slowStarts = 0;
  /** A delay that has been set since then is given to the caller whole. */
  since = moment();
  /** Handlers were ready, but the caller must look at the object first. */
  heldBack = false;
  /** Each key is tried once in an `advance`. */
  private readonly tried = new Set<string>();
  /** The obstacle is due for another look, which needs the server's copy. */
  private looking = false;
  private firstStartAt: number | undefined;

  constructor(
    private readonly input: SyncInput<T>,
    readonly call: Call,
    readonly store: Store<T>,
  ) {
    const { state } = call;
    this.view = new View(input.object, call, input.doubted);
    this.writer = new Writer(this.view, call, store, this.tried);
    this.mayRetry = input.asked;
    if (input.asked && !(versionOf(input.given) < (state.unseenVersion ?? 0)))
      state.unseenVersion = undefined;
  }

  get isResumed(): boolean {
    return !this.input.asked;
  }

  /** A nested wrapper's call for a live object has found it terminating. */
  get handedOver(): boolean {
    return this.call.liveOnly && isTerminating(this.view.object);
  }

  /** Takes steps until none is left. Never rejects. */
  async advance(): Promise<void> {
    const { call, view } = this;
    const { state } = call;
    const waiter = obstacleWaiter(state);
    const isDue = !waiter || (this.mayRetry && whyDue(waiter, call, view) !== undefined);
    state.progressed = false;
    if (isDue) waiter?.retry.begin();
    else if (this.isBackingOff()) return;

    let fault: Fault | undefined;
    this.looking = isDue;
    this.tried.clear();
    try {
      while (view.source !== 'gone' && !this.handedOver && (await this.step()));
    } catch (err) {
      fault = toFault(err);
    }
    this.leaveLines(fault !== undefined);
    noteObstacle(call, view, { fault: fault ?? this.writer.takeFault(), wasDue: isDue });
  }

  /** False if there is nothing more to do. */
  private async step(): Promise<boolean> {
    const { call, view, writer } = this;
    const { state, signal, registrations } = call;
    state.progressed = false;
    if (signal?.aborted) throw abortedBy(signal);
    if (state.throttled) throw state.throttled;
    if (view.contradicted || view.outdated || (this.looking && view.paused)) return this.read();

    const undecided = this.mayRetry && !view.paused && beginRetries(call, view, this.tried);
    giveUpMissingKeys(call, view);
    const plan = view.replan();
    view.dropIdlePause();
    const ready = this.mayStart ? readyKeys(call, plan.run, !this.mustCheckCaller) : [];
    const asksPause = view.mustAskPause(ready.length > 0);
    const withStatus = [...state.keys].find(([, key]) => key.status.length > 0)?.[0];

    const needsServer = undecided || asksPause || ready.length > 0 || this.planNeedsServer();
    if (needsServer && view.source !== 'fresh') return this.read();
    if (registrations.unknown[0]) throw registrations.unknown[0];
    if (withStatus !== undefined) await writer.writeStatus(withStatus);
    else if (asksPause) view.askPause();
    else if (changesObject(plan) && !(ready.length > 0 && plan.canShareHandlersPatch))
      await writer.writeKeys();
    else if (ready.length > 0) await this.start(ready);
    else return false;
    return true;
  }

  private get mayStart(): boolean {
    const { call, view, store, heldBack } = this;
    const stopping = call.host !== undefined && call.host.phase !== 'running';
    return store.acceptsHandlers && !stopping && !view.paused && !heldBack;
  }

  private get mustCheckCaller(): boolean {
    return this.isResumed || this.call.state.unseenVersion !== undefined;
  }

  /** Only a key whose handler has succeeded goes on the word of a copy that may be stale. */
  private planNeedsServer(): boolean {
    const { state, registrations } = this.call;
    const { plan, source } = this.view;
    const succeeded =
      plan.leaving.length > 0 && plan.leaving.every((key) => state.of(key).state.is === 'succeeded');
    if (!state.terminating) return plan.needsExactVersion && !succeeded;
    if (changesObject(plan) && !succeeded && source === 'given') return true;
    const isStuck = waitsForOthers(plan) || plan.undecided.length > 0 || registrations.unknown.length > 0;
    return this.looking && isStuck;
  }

  /** Our own report of a failed request is a watch event, and must not bring the next try. A handler's answer may. */
  private isBackingOff(): boolean {
    const { obstacle, reported } = this.call.state;
    if (obstacle?.is !== 'failed request' || obstacle.fault.code === 'ABORTED') return false;
    return reported.length > 0 && !this.call.state.some((key) => key.unreported);
  }

  private async read(): Promise<true> {
    this.looking = false;
    this.view.see(await this.store.read(this.view.object));
    return true;
  }

  private async start(ready: readonly Registration[]): Promise<void> {
    const { call, view } = this;
    const { state, host } = call;
    if (this.mustCheckCaller && !callerHasSeen(this.input.given, view.object, call)) {
      this.heldBack = true;
      state.unseenVersion ??= versionOf(view.object);
      for (const { key } of ready) state.of(key).lostTurn = true;
      return;
    }
    // These runs also answer an `enqueue` that has come since the call began.
    noteEnqueues(state);
    this.store.handlersStarted();
    const runs: Promise<void>[] = [];
    for (const registration of ready) {
      // A sibling's first lines may have stopped the loop.
      if (call.signal?.aborted || (host && host.phase !== 'running')) break;
      this.started.add(registration.key);
      this.tried.add(registration.key);
      runs.push(invoke(registration, view.object, call));
    }
    // Under a loop, the call has a worker, which it gives back after one brief wait in all.
    this.firstStartAt ??= performance.now();
    const waitMs = call.goesOn ? this.firstStartAt + BRIEF_MS - performance.now() : BRIEF_MS;
    const answered = waitMs > 0 && (await orTimeout(Promise.all(runs), waitMs));
    view.age();
    if (answered) return;
    this.slowStarts++;
    this.since = moment();
  }

  /** A slot that will not be used goes on to the next in line. */
  private leaveLines(failed: boolean): void {
    const { call, view } = this;
    const goesOn = !failed && view.source !== 'gone' && !this.handedOver && this.mayStart;
    for (const [name, key] of call.state.keys) {
      if (key.state.is === 'queued' && !(goesOn && view.plan.run.some((one) => one.key === name)))
        key.leaveLine();
    }
  }
}
