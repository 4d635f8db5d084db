// The cluster, the cloud and the users around two replicas. It notes each breach of safety as it happens.
import { apiOf } from '../../../../lib/cluster/client';
import { isDeleted, keysOf, RESOURCE, withKeys } from '../simulation/world';
import { afterFailure } from '../timeline/judge-pace';
import { keyOf, Timeline } from '../timeline/timeline';
import { Replica } from './replica';
import { UNAWAITED } from './scenario';

const WAIT_MS = 5_000;
const SLACK_MS = 5;

/** The soonest that the run after this one is due, and the fewest failures in a row by then. */
function nextAfter({ does, aborted, endedAt, delayMs, before = { failures: 0, at: 0 }, mayBeEarly }) {
  if (aborted || does === 'succeed') return { failures: 1, at: 0 };
  if (does === 'wait') return { failures: 0, at: endedAt + (delayMs ?? WAIT_MS) };
  return afterFailure(before, endedAt, delayMs ?? 0, mayBeEarly);
}

export class Stage extends Timeline {
  readonly keys;
  readonly replicas;
  /** One for each uid: { uid, name, gone, forced, passed, provisioned, cleaned, skipped, ... }. */
  readonly lives = [];
  readonly errors = [];
  /** The replica that leads, or is about to. */
  leader;
  /** Faults have stopped: requests go through, and handlers succeed. */
  calm = false;
  /** Stands in for every handler while the slots are counted. */
  probe;
  /** How many reconciles and handlers are under way, awaited or not. */
  working = 0;
  private outage = { until: 0 };
  private breach;

  constructor(
    readonly scenario,
    reached,
  ) {
    super(reached);
    this.keys = scenario.keys.map((key, index) => {
      const earlier = scenario.keys
        .slice(0, index)
        .findLastIndex(({ registry }) => registry === key.registry);
      const after = key.follows && earlier >= 0 ? [keyOf(`k${earlier}`)] : [];
      return { ...key, key: keyOf(`k${index}`), after };
    });
    this.replicas = [0, 1].map((id) => new Replica(id, this));
    const before = () => this.sleep(scenario.latencyMs);
    for (const answer of [500, 'unreachable', 'lost']) {
      const match = () => !this.calm && this.now < this.outage.until && this.outage.answer === answer;
      this.cluster.inject({ match, before, answer });
    }
    this.cluster.inject({ before });
    const witness = this.cluster.informer(RESOURCE);
    witness.on('update', (object) => this.noteStored(object, keysOf(object)));
    witness.on('delete', (object) => this.noteGone(object));
    void witness.start();
  }

  get ownLoop() {
    return this.scenario.loop !== 'reconcileLoop';
  }

  noteError(err, object) {
    this.errors.push({ err, name: object?.metadata.name, uid: object?.metadata.uid, at: this.now });
  }

  get awaits() {
    return !UNAWAITED.includes(this.scenario.reconcile.ending);
  }

  /** Remembers the first claim that is false. A throw would only reach the library. */
  check(holds, claim, name?) {
    if (!holds) this.breach ??= { claim, name, at: this.now };
  }

  demandSafety() {
    this.demand(!this.breach, this.breach?.claim, this.breach);
  }

  async sleep(ms) {
    if (ms > 0) await new Promise((resolve) => setTimeout(resolve, ms));
  }

  busy(work) {
    this.working++;
    return work.finally(() => this.working--);
  }

  lifeOf({ uid }) {
    return this.lives.find((life) => life.uid === uid);
  }

  act({ act, name, ...step }) {
    const object = name && this.get(name);
    if (act === 'create' && !object) this.add(name);
    if (act === 'delete all') this.deleteAll();
    if (act === 'outage') this.outage = { answer: step.answer, until: this.now + step.forMs };
    if (act === 'end term') this.handOver(step.how, this.replicas[step.next]);
    if (!object) return;
    const life = this.lifeOf(object.metadata);
    if (act === 'delete') this.remove(name);
    if (act === 'change status') life.statusChangedAt = this.edit(name, 'status');
    if (act === 'change spec') life.changedAt = this.edit(name, 'spec');
    if (act === 'force keys' && isDeleted(object)) this.force(object, life);
    if (act === 'delete past the keys' && !isDeleted(object)) this.pass(object, life);
  }

  add(name) {
    this.create(name);
    const { uid } = this.get(name).metadata;
    const sets = { provisioned: new Set(), cleaned: new Set(), skipped: new Set() };
    this.lives.push({ uid, name, held: [], runs: [], removals: [], ...sets });
  }

  /** As an administrator would who reads that a key waits for one that the object never held. */
  followAdvice() {
    for (const object of this.cluster.list(RESOURCE)) {
      const { uid, name, annotations = {} } = object.metadata;
      const key = /waiting for (\S+), which is missing/.exec(Object.values(annotations).join())?.[1];
      if (!key || this.lifeOf({ uid }).everHeld?.has(key) || annotations[`catch-up.${key}`]) continue;
      this.log(`${name} has ${key} skipped by a person`);
      const skipped = { ...annotations, [`catch-up.${key}`]: `skipped ${uid}` };
      this.cluster.update({ ...object, metadata: { ...object.metadata, annotations: skipped } });
      this.lifeOf({ uid }).changedAt = this.now;
    }
  }

  deleteAll() {
    for (const { metadata } of this.cluster.list(RESOURCE)) this.remove(metadata.name);
  }

  /** A Lease's next holder starts once the old one has aborted or released it, and a replica once it is done. */
  handOver(how, next) {
    const old = this.leader;
    if (old && (!old.leads || old.term.stopping)) return;
    this.leader = next;
    old?.resign(how);
    if (old && old.term.reconciling.size > 0) this.reached.add(`a term that ends by ${how} in a reconcile`);
    const waits = [how === 'stop' && old?.term.ended, next.term?.ended].filter(Boolean);
    void Promise.all(waits).then(() => next.lead());
  }

  provision({ metadata }, keys, term) {
    const life = this.lifeOf(metadata);
    this.log(`${life.name} is provisioned`);
    for (const { key } of keys) {
      this.check(life.everHeld?.has(key), 'a key is stored before its resource is provisioned', life.name);
      life.provisioned.add(key);
      // A stopping leader's last provision may precede the cleanup, but never follow it.
      this.check(!life.cleaned.has(key), 'nothing is provisioned after its cleanup', life.name);
    }
    life.provisionedIn = term;
  }

  handle(replica, key, object, context) {
    if (this.probe) return this.probe(key);
    return this.busy(this.runHandler(replica, key, this.lifeOf(object.metadata), context));
  }

  noteSkipped({ object, key, message }, replica) {
    const life = this.lifeOf(object);
    this.log(`${life.name} has ${key} skipped: ${message}`);
    life.skipped.add(key);
    // Outside `reconcileLoop`, a registry does not know that it lost the lead for a while.
    const byOther =
      this.ownLoop &&
      life.runs.some((run) => run.key.key === key && run.replica !== replica && run.does === 'succeed');
    // In a nest, a deletion can overtake all of a registry's keys. One is then not caught up if a later key has no trace.
    const inDoubt = !life.everHeld?.has(key) && /^too late to catch up/.test(message);
    this.check(
      life.forced || life.passed || byOther || inDoubt,
      'only a key that was forced or passed is skipped',
      life.name,
    );
  }

  private async runHandler(replica, key, life, { signal }) {
    const count = life.runs.filter((run) => run.key === key).length;
    const script = key.runs[(count + this.lives.indexOf(life)) % key.runs.length];
    const { does, takesMs, delayMs, deaf } = this.calm ? { does: 'succeed', takesMs: 50 } : script;
    const run = { replica, term: replica.term, key, does, delayMs, startedAt: this.now };
    this.log(`${life.name} ${key.key} starts on replica ${replica.id}, to ${does} after ${takesMs} ms`);
    this.judgeStart(run, life);
    this.judgeDelay(run, life);
    life.runs.push(run);
    if (this.isHot()) await new Promise(() => undefined);
    if (takesMs > 0) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, takesMs);
        if (!deaf) signal.addEventListener('abort', () => (clearTimeout(timer), resolve()));
      });
    }
    Object.assign(run, { endedAt: this.now, aborted: signal.aborted });
    this.log(`${life.name} ${key.key} ends${signal.aborted ? ', aborted' : ''}`);
    if (signal.aborted && !deaf) throw signal.reason;
    if (does === 'succeed') return void life.cleaned.add(key.key);
    return {
      requeue: true,
      requeueAfterMs: delayMs,
      ...(does === 'fail' && { err: new Error('it failed') }),
    };
  }

  private judgeStart({ replica, key }, life) {
    const { name } = life;
    const isRival = (run) => run.replica === replica && run.key === key && run.endedAt === undefined;
    const rivals = this.lives.flatMap(({ runs }) => runs.filter(isRival)).length;
    if (rivals + 1 === key.concurrency) this.reached.add("a key's last slot taken");
    this.check(replica.leads, 'no handler starts after its term has ended', name);
    this.check(life.deletedAt !== undefined, 'no handler runs for a live object', name);
    this.check(!life.runs.some(isRival), 'a handler never runs beside itself', name);
    this.check(rivals < (key.concurrency ?? Infinity), "a key's concurrency is never exceeded");
    const inner = this.scenario.reconcile.nested
      ? this.keys.filter(({ registry }) => registry > key.registry)
      : [];
    if (inner.length > 0) this.reached.add('an outer handler');
    for (const earlier of [...key.after, ...inner.map((one) => one.key)]) {
      const mayFollow = life.cleaned.has(earlier) || !life.provisioned.has(earlier) || life.forced;
      this.check(mayFollow, 'a handler starts only after those that it follows', name);
    }
  }

  private judgeDelay(run, life) {
    const { term, key, replica } = run;
    const last = life.runs.findLast((one) => one.key === key && one.replica === replica);
    // A registry forgets its delays when a `reconcileLoop` ends. Of a loop of the user's own it knows nothing.
    if (!last || (last.term !== term && !this.ownLoop)) return;
    // `enqueue` cuts a delay short.
    if (this.scenario.reconcile.ending === 'enqueues later') return;
    // The last run was shown a copy that had been read a moment before it started.
    const since = last.startedAt - 2 * this.scenario.latencyMs;
    const changed =
      life.changedAt >= since ||
      (last.does === 'wait' && life.statusChangedAt >= since) ||
      // To one registry, another is like any other controller.
      life.removals.some(({ registry, at }) => registry !== key.registry && at >= since);
    const next = nextAfter(last);
    // A timeout, or a removal that failed, leaves a backoff that is not worked out here.
    Object.assign(run, { before: next, mayBeEarly: changed || !next.at });
    if (changed || !next.at) return;
    if (life.statusChangedAt >= since) this.reached.add('a change of status during a backoff');
    if (next.failures > 1) this.reached.add('a backoff that has grown');
    this.check(this.now >= next.at - SLACK_MS, 'a key runs early only if the object was changed', life.name);
  }

  private edit(name, part) {
    this.change(name, part, { version: this.get(name).metadata.resourceVersion });
    return this.now;
  }

  private remove(name) {
    this.lifeOf(this.get(name).metadata).deletedAt ??= this.now;
    this.delete(name);
  }

  private force(object, life) {
    this.log(`${life.name} has its keys forced`);
    life.forced = true;
    this.cluster.update(withKeys(object, []));
  }

  /** As a DELETE does that found the object free of keys, and was then held up in admission. */
  private pass(object, life) {
    const { term } = this.leader;
    // Only a leader's `reconcileLoop` that sees it go can do anything about it.
    if (this.ownLoop || !term?.ready || term.stopping || keysOf(object).length === 0) return;
    this.log(`${life.name} is deleted past its keys`);
    Object.assign(life, { passed: true, passedIn: term, deletedAt: this.now });
    apiOf(this.cluster.client).transport.storage.remove(object);
  }

  private noteStored({ metadata }, keys) {
    const life = this.lifeOf(metadata);
    for (const key of life.held.filter((held) => !keys.includes(held))) {
      const mayGo = life.cleaned.has(key) || life.forced || life.passed;
      this.check(mayGo, 'a key goes only after its handler has succeeded', life.name);
      life.removals.push({ registry: this.keys.find((one) => one.key === key).registry, at: this.now });
    }
    life.held = keys;
    life.everHeld = new Set([...(life.everHeld ?? []), ...keys]);
  }

  private noteGone(object) {
    this.noteStored(object, []);
    this.lifeOf(object.metadata).gone = true;
    this.log(`${object.metadata.name} is gone`);
  }
}
