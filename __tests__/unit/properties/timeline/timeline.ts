// Many objects under one operator, on a fake clock. It only records what happens; the judges read it afterwards.
import { createFinalizers, reconcileLoop, withFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { keysOf, RESOURCE } from '../simulation/world';

export const keyOf = (id: string) => `ours.io/${id}`;
export const refOf = (name: string) => ({ namespace: 'shop', name });
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const HOT_LOOP = 5_000;

export class Timeline {
  readonly cluster = fakeCluster();
  /** Each has a `startedAt`, and an `endedAt` that is Infinity until it ends. */
  readonly runs = [];
  readonly reconciles = [];
  readonly requests = [];
  /** What `observe` was told. */
  readonly events = [];
  /** Called at the start of each handler and request. */
  onActivity = () => undefined;
  loop;
  private readonly began: number;
  private readonly removals = new Map<string, number>();
  private readonly trace: [number, string][] = [];
  private burst = { at: 0, steps: 0 };
  private over = false;

  constructor(
    readonly reached: Set<string>,
    latencyMs = 0,
  ) {
    jest.clearAllTimers();
    jest.setSystemTime((this.began = Date.UTC(2030, 0)));
    this.cluster.inject({
      match: (request) => (this.noteRequest(request), latencyMs > 0),
      before: () => sleep(latencyMs),
    });
  }

  get now() {
    return Date.now() - this.began;
  }

  log(text: string) {
    this.trace.push([this.now, text]);
  }

  /** Throws with the story of one object, or of all. */
  demand(holds: unknown, claim: string, { name = '', at = this.now } = {}) {
    if (holds) return;
    const story = this.trace.filter(
      ([time, text]) => time <= at + 3_000 && (!name || text.startsWith(`${name} `)),
    );
    const lines = story.slice(-100).map(([time, text]) => `${time} ms: ${text}`);
    throw new Error([`Not true at ${at} ms: ${claim}`, ...lines].join('\n'));
  }

  create(name: string, finalizers: string[] = []) {
    this.cluster.create({ ...RESOURCE, metadata: { ...refOf(name), finalizers }, spec: {} });
    this.log(`${name} is created`);
  }

  get(name: string) {
    return this.cluster.get({ ...RESOURCE, metadata: refOf(name) });
  }

  delete(name: string) {
    this.cluster.delete({ ...RESOURCE, metadata: refOf(name) });
    this.log(`${name} is deleted`);
  }

  /** Another writer's change. Gives the new version, if the object is there. */
  change(name: string, part: string, fields) {
    const object = this.get(name);
    if (!object) return undefined;
    const changed = this.cluster.update({ ...object, [part]: { ...object[part], ...fields } });
    this.log(`${name} has its ${part} changed: ${JSON.stringify(fields)}`);
    return +changed.metadata['resourceVersion'];
  }

  /** When the key went, or Infinity. */
  removedAt(name: string, id: string) {
    return this.removals.get(`${name} ${keyOf(id)}`) ?? Infinity;
  }

  /** A rule's `script(name, count)` says what that object's next run does. */
  register(rules, options = {}) {
    const observe = (event) => this.events.push({ ...event, at: this.now });
    const registry = createFinalizers({ client: this.cluster.client, observe, ...options });
    for (const { id, script, ...keyOptions } of rules)
      registry.register(keyOf(id), this.handler(id, script), keyOptions);
    return registry;
  }

  /** Without `apply`, the loop calls `finalize` with no options, as a user's own reconcile would. */
  start(registry, options = {}, apply?) {
    const reconcile = apply ? withFinalizers(registry, apply) : (object) => registry.finalize(object);
    const informer = this.cluster.informer(RESOURCE);
    const held = new Map<string, string[]>();
    const noteKeys = (object, keys = keysOf(object)) => {
      const { name } = object.metadata;
      for (const key of held.get(name) ?? [])
        if (!keys.includes(key)) this.removals.set(`${name} ${key}`, this.now);
      held.set(name, keys);
    };
    const witness = this.cluster.informer(RESOURCE);
    witness.on('add', noteKeys);
    witness.on('update', noteKeys);
    witness.on('delete', (object) => noteKeys(object, []));
    void witness.start();
    const watched = async (object) => {
      const { name, deletionTimestamp } = object.metadata;
      const job = { name, live: !deletionTimestamp, startedAt: this.now, endedAt: Infinity };
      if (this.isHot()) await new Promise(() => undefined);
      this.reconciles.push(job);
      this.log(`${name} is reconciled`);
      try {
        return await reconcile(object);
      } finally {
        job.endedAt = this.now;
      }
    };
    this.loop = reconcileLoop(informer, watched, { onError: () => undefined, ...options });
  }

  /** Plays each step after its pause. */
  async play(steps, act) {
    await jest.advanceTimersByTimeAsync(0);
    for (const step of steps) {
      await jest.advanceTimersByTimeAsync(step.pauseMs);
      act(step);
    }
  }

  /** Lets time pass until the condition holds, or for `patienceMs`. */
  async until(done: () => boolean, patienceMs: number) {
    const deadline = this.now + patienceMs;
    for (let stepMs = 500; !done() && this.now < deadline; stepMs *= 2)
      await jest.advanceTimersByTimeAsync(Math.min(stepMs, deadline - this.now));
    this.demand(!this.over, 'nothing goes on without a pause', this.burst);
  }

  private handler(id: string, script) {
    const counts = new Map<string, number>();
    return async ({ metadata }, { signal, setStatus }) => {
      const { name, resourceVersion } = metadata;
      const count = counts.get(name) ?? 0;
      counts.set(name, count + 1);
      const { does = 'succeed', takesMs = 0, delayMs, setsStatus, deaf } = script(name, count) ?? {};
      const run = {
        name,
        id,
        does,
        delayMs,
        signal,
        version: +resourceVersion,
        startedAt: this.now,
        endedAt: Infinity,
      };
      this.runs.push(run);
      this.log(`${name} ${id} starts, to ${does} after ${takesMs} ms, asking for ${delayMs}`);
      if (this.isHot()) await new Promise(() => undefined);
      this.onActivity();
      if (setsStatus) setStatus({ [id]: count });
      if (takesMs > 0 && (deaf || !signal.aborted)) {
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, takesMs);
          if (!deaf) signal.addEventListener('abort', () => (clearTimeout(timer), resolve()));
        });
      }
      Object.assign(run, { endedAt: this.now }, signal.aborted && { does: 'fail', delayMs: undefined });
      if (run.does === 'succeed') return undefined;
      return {
        requeueAfterMs: run.delayMs,
        ...(run.does === 'fail' && { err: new Error(`failure ${count}`) }),
      };
    };
  }

  private noteRequest(request) {
    const name = request.body?.involvedObject?.name ?? request.name;
    this.requests.push({ name, request, at: this.now });
    this.log(`${name} ${request.verb} ${request.subresource ?? request.kind}`);
    this.onActivity();
  }

  private isHot() {
    if (!this.over && this.burst.at !== this.now) this.burst = { at: this.now, steps: 0 };
    return (this.over ||= ++this.burst.steps > HOT_LOOP);
  }
}

/** Those of the runs or reconciles that are in flight once everything at that instant has happened. */
export const inFlight = (spans, at: number) =>
  spans.filter(({ startedAt, endedAt }) => startedAt <= at && at < endedAt);
