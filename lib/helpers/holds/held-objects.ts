import { BoundedMap } from '../../base/bounded-map';
import { abortedBy, Fault, isFault, toFault } from '../../base/fault';
import { describeRef, isTerminating, type KubeObject, refTo } from '../../base/object';
import { onAbort, orAbort } from '../../base/time';
import type { Api } from '../../cluster/api';
import { type GuardedOptions, patchUntilSettled } from '../../cluster/guarded';
import type { PatchOp } from '../../cluster/patches';
import type { Holder } from '../../reporting/holds';
import { type Change, type Plan, planChanges } from './claims';
import { idOf, type Need } from './needs';
import { shorten } from './swap';

/** How often a batch starts again, after losing all its tries to other replicas or meeting a namesake. */
const ROUNDS = 4;
/** A write costs more the more claims it carries, so a batch may wait this long for each of them. */
const WAIT_MS_PER_CLAIM = 0.04;
const WAIT_STEP_MS = 2;
/** The share of the calls under way that a batch waits for. The rest keep the server busy meanwhile. */
const QUORUM = 0.75;

interface Request {
  change: Change;
  signal: AbortSignal | undefined;
  settle: (fault: Fault | undefined) => void;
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
  private calls = 0;

  constructor(
    private readonly api: Api,
    private readonly key: string,
    private readonly options: GuardedOptions<KubeObject>,
  ) {}

  /** Resolves once a reply that was asked for after this call shows the change. */
  async apply(need: Need, change: Change, signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) throw abortedBy(signal);
    const outcome = new Promise<Fault | undefined>((settle) => {
      const queue = this.queues.get(idOf(need));
      if (queue) queue.push({ change, signal, settle });
      else void this.drain(need, [{ change, signal, settle }]);
    });
    const fault = await orAbort(outcome, signal);
    if (fault) throw fault;
  }

  /** Counts a call that may soon ask for a change, so that a batch can wait for it. */
  async during<R>(call: () => Promise<R>): Promise<R> {
    this.calls++;
    try {
      return await call();
    } finally {
      this.calls--;
    }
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
        if (!stored?.plan.holders.size) this.sightings.delete(id);
        else
          this.sightings.set(id, { holders: stored.plan.holders, terminating: isTerminating(stored.object) });
        for (const { change, settle } of batch)
          settle(stored ? stored.plan.refusals.get(change) : missing(need, change));
      } catch (err) {
        last = undefined;
        for (const { settle } of batch) settle(toFault(err));
      }
      dispose();
      await this.gather(queue, this.sightings.get(id)?.holders.size ?? 0);
    }
    this.queues.delete(id);
  }

  private async gather(queue: Request[], claims: number): Promise<void> {
    for (let ms = WAIT_STEP_MS; ms <= claims * WAIT_MS_PER_CLAIM; ms += WAIT_STEP_MS) {
      if (queue.length >= this.calls * QUORUM) return;
      await this.api.transport.pause(WAIT_STEP_MS);
    }
  }

  /** The object once it shows the batch, or undefined if there is none. */
  private async store(
    need: Need,
    batch: Request[],
    last: KubeObject | undefined,
    signal: AbortSignal,
  ): Promise<{ object: KubeObject; plan: Plan } | undefined> {
    const options = { ...this.options, signal };
    const planFor = planner(need, this.key, batch);
    // An old copy may start a write, which tests it. Only a new one can show that there is nothing to write.
    let start = last && planFor(last).ops.length > 0 ? last : undefined;
    for (let round = 1; ; round++, start = undefined) {
      start ??= await this.api.get(need, options);
      if (!start) return undefined;
      try {
        const ref = refTo(need, start);
        const first = start;
        const decide = (copy: KubeObject): PatchOp[] =>
          copy === first ? shorten(planFor(copy).ops, copy) : planFor(copy).ops;
        const object = await patchUntilSettled(this.api, ref, start, decide, options);
        if (object) return { object, plan: planFor(object) };
        if (round === ROUNDS) throw recreated(need);
      } catch (err) {
        if (round === ROUNDS || !isFault(err, 'CONFLICT')) throw err;
      }
    }
  }
}

/** Plans for the callers that still wait, once for each copy. */
function planner(need: Need, key: string, batch: Request[]): (object: KubeObject) => Plan {
  const plans = new WeakMap<KubeObject, Plan>();
  return (object) => {
    let plan = plans.get(object);
    if (!plan) {
      const changes = batch.filter(({ signal }) => !signal?.aborted).map(({ change }) => change);
      plans.set(object, (plan = planChanges(object, refTo(need, object), key, changes)));
    }
    return plan;
  };
}

/** Callers share a batch's requests, so no one caller's signal may cancel them. */
function whenAllAbort(batch: Request[]): { signal: AbortSignal; dispose: () => void } {
  const controller = new AbortController();
  let waiting = batch.length;
  const cancels = batch.map(({ signal }) =>
    onAbort(signal, () => {
      if (--waiting === 0) controller.abort(signal?.reason);
    }),
  );
  // A leader's signal checks its deadline when it is read, so each read is passed on.
  Object.defineProperty(controller.signal, 'aborted', {
    get: () => batch.every(({ signal }) => signal?.aborted),
  });
  return { signal: controller.signal, dispose: () => cancels.forEach((cancel) => cancel()) };
}

function missing(need: Need, { type }: Change): Fault | undefined {
  if (type === 'release' || type === 'discard') return undefined;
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
