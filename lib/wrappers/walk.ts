// One call of a wrapper: through its nest from the outside in for a live object, and back out for a terminating one.
import { BoundedMap } from '../base/bounded-map';
import { isRecord } from '../base/json';
import { isTerminating, type KubeObject } from '../base/object';
import { backoffMs } from '../base/time';
import { readReconcileAnswer } from '../registry/handlers/answer';
import { SOON_MS } from '../registry/state/retry';
import type { FinalizeResult, HandlerResult } from '../registry/types';
import { HiddenCalls } from './hidden';
import type { Gate, Nest, PlainStep } from './nest';

type Answer = HandlerResult | undefined;

export class Walker<T extends KubeObject> {
  private readonly hidden = new HiddenCalls();
  /** The uids whose cleanup is held up in an inner wrapper. The outer registry would trust a stale, live copy. */
  private readonly heldUp = new BoundedMap<string, true>();

  constructor(private readonly nest: Nest<T>) {}

  async walk(given: T): Promise<Answer> {
    this.nest.assertNoClash();
    if (isTerminating(given)) return this.tearDown(given);
    const { object, answer } = await this.buildUp(given);
    // The copy was stale: a registry found the object terminating, and left the order to us.
    return isTerminating(object) && this.nest.gates.length > 1 ? this.tearDown(object) : answer;
  }

  /** Stores each gate's keys before the steps inside it. */
  private async buildUp(given: T): Promise<{ object: T; answer: Answer }> {
    const uid = given.metadata?.uid ?? '';
    /** The version that each gate has let through. */
    const passed = new Map<Gate<T>, string | undefined>();
    let object = given;
    /** The soonest requeue from a registry that let us proceed, as one with a cleanup that is waiting does. */
    let requeue: Answer;
    const pass = async (gate: Gate<T>): Promise<Answer> => {
      const result = await this.nest.call(gate, object, this.heldUp.has(uid));
      object = objectIn(result, object);
      passed.set(gate, object.metadata?.resourceVersion);
      if (!result.proceed) return result;
      this.heldUp.delete(uid);
      if (result.requeue) requeue = soonest(result, requeue);
      return undefined;
    };
    // An inner registry may have brought back a newer copy, which needs a key that the older one did not.
    const behind = (): Gate<T>[] =>
      [...passed.keys()].filter((gate) => passed.get(gate) !== object.metadata?.resourceVersion);

    let stop: Answer;
    for (const step of this.nest.steps) {
      if ('finalizers' in step) {
        stop ??= await pass(step);
        continue;
      }
      for (const gate of behind()) stop ??= await pass(gate);
      stop ??=
        behind().length > 0 ? { requeue: true, requeueAfterMs: SOON_MS } : await this.apply(step, object);
    }
    return { object, answer: soonest(stop, requeue) };
  }

  private async apply({ apply, applies }: PlainStep<T>, object: T): Promise<Answer> {
    if (applies?.(object) === false) return undefined;
    const answer: unknown = await this.hidden.run(object, () => apply(object));
    const meant = readReconcileAnswer(answer);
    if (meant.kind === 'done') return undefined;
    const usable = meant.kind === 'waiting' || (isRecord(answer) && answer.err === meant.cause);
    return usable ? (answer as HandlerResult) : { requeue: true, err: meant.cause };
  }

  /** The innermost gate first. It stops at one whose keys are not all gone from the stored object. */
  private async tearDown(terminating: T): Promise<Answer> {
    const { nest, heldUp } = this;
    const uid = terminating.metadata?.uid;
    if (uid && nest.gates.length > 1) heldUp.set(uid, true);
    const putOff = await nest.meetDecorated(terminating);
    if (putOff) return putOff;
    this.hidden.assertNoHiddenKey(terminating);
    let [object, result] = [terminating, undefined as FinalizeResult<T> | undefined];
    for (const gate of nest.gates.toReversed()) {
      result = await nest.call(gate, object);
      if (result.requeue || result.state === 'finalizing') return result;
      object = objectIn(result, object);
    }
    if (uid) heldUp.delete(uid);
    return result;
  }
}

/** A hand-made mock may give none. */
function objectIn<T>(result: Partial<FinalizeResult<T>>, given: T): T {
  return result.object ?? given;
}

/** The answer, with the other's delay if that is shorter. An error keeps its own backoff. */
function soonest(answer: Answer, other: Answer): Answer {
  if (!answer || !other) return answer ?? other;
  const { requeueAfterMs = Infinity } = other;
  // A bare `requeue` means a backoff, which is at least this long.
  return !answer.err && requeueAfterMs < (answer.requeueAfterMs ?? backoffMs(1))
    ? { ...answer, requeueAfterMs }
    : answer;
}
