// Wrappers nest. This walks the layers: outside in on a live object, inside out on a terminating one.
import { inLentNesting, inNesting } from '../base/context';
import { isRecord } from '../base/json';
import type { KubeObject } from '../base/object';
import { backoffMs } from '../base/time';
import { isDecorated } from '../registry/description';
import { readReconcileAnswer } from '../registry/handlers/answer';
import { SOON_MS } from '../registry/pacing/schedule';
import { pausedResult } from '../registry/results/result';
import type { FinalizeResult, Finalizer, HandlerResult, Reconcile } from '../registry/types';
import { asPlainApply } from './hidden';
import type { Layer, Nest } from './nest';

/** One walk over the layers with a live object. */
export interface Walk<T extends KubeObject> {
  object: T;
  /** Set if there is more than one layer, so that the order of cleanup matters. */
  nest: Nest<T> | undefined;
  /** The soonest requeue from a registry that let us proceed, as one with a cleanup under way does. */
  requeue?: FinalizeResult<T>;
}

/** A registry that has let the walk proceed, and the version that it saw. */
interface Gate<T> {
  finalizers: Finalizer<T>;
  version?: string | undefined;
}

/** Stores each layer's keys before the steps inside it. Resolves to the answer that stopped it, if any. */
export async function buildUp<T extends KubeObject>(
  { finalizers, steps }: Layer<T>,
  walk: Walk<T>,
  outer: readonly Gate<T>[] = [],
): Promise<HandlerResult | undefined> {
  const own: Gate<T> = { finalizers };
  const gates = [...outer, own];
  let stop = await ask(own, walk);
  for (const step of steps) {
    stop ??=
      typeof step === 'function'
        ? ((await askAgain(gates, walk)) ?? (await runPlain(step, walk.object)))
        : await buildUp(step, walk, gates);
  }
  return stop;
}

async function ask<T extends KubeObject>(gate: Gate<T>, walk: Walk<T>): Promise<HandlerResult | undefined> {
  const result = await finalizeIn(walk.nest, gate.finalizers, walk.object, true);
  walk.object = result.object;
  gate.version = result.object.metadata?.resourceVersion;
  if (!result.proceed) return result;
  if (result.requeue) walk.requeue = soonest(result, walk.requeue) as FinalizeResult<T>;
  return undefined;
}

/** An inner registry may have brought back a newer copy, which needs a key that the older one did not. */
async function askAgain<T extends KubeObject>(
  gates: readonly Gate<T>[],
  walk: Walk<T>,
): Promise<HandlerResult | undefined> {
  const isBehind = ({ version }: Gate<T>): boolean => version !== walk.object.metadata?.resourceVersion;
  for (const gate of gates) {
    const stop = isBehind(gate) ? await ask(gate, walk) : undefined;
    if (stop) return stop;
  }
  return gates.some(isBehind) ? { requeue: true, requeueAfterMs: SOON_MS } : undefined;
}

async function runPlain<T extends KubeObject>(
  apply: Reconcile<T>,
  object: T,
): Promise<HandlerResult | undefined> {
  const answer: unknown = await asPlainApply(object, () => apply(object));
  const meant = readReconcileAnswer(answer);
  if (meant.kind === 'done') return undefined;
  const usable = meant.kind === 'waiting' || (isRecord(answer) && answer.err === meant.cause);
  return usable ? (answer as HandlerResult) : { requeue: true, err: meant.cause };
}

/** Inner layers first, last to first. Stops at one whose keys are not all gone from the stored object. */
export async function tearDown<T extends KubeObject>(
  { finalizers, steps }: Layer<T>,
  terminating: T,
  nest: Nest<T>,
): Promise<{ result: FinalizeResult<T>; from: Finalizer<T> }> {
  let object = terminating;
  for (const step of steps.toReversed()) {
    if (typeof step === 'function') continue;
    const inner = await tearDown(step, object, nest);
    if (inner.result.requeue || inner.result.state === 'finalizing') return inner;
    object = inner.result.object;
  }
  return { result: await finalizeIn(nest, finalizers, object, false), from: finalizers };
}

export function finalizeIn<T extends KubeObject>(
  nest: Nest<T> | undefined,
  finalizers: Finalizer<T>,
  object: T,
  liveOnly: boolean,
): Promise<FinalizeResult<T>> {
  if (!nest) return finalizers.finalize(object);
  const pause = nest.pauseAround(finalizers);
  // A registry that does not know of `pause` is not called while it answers.
  const paused = !liveOnly && !nest.isCurrent(finalizers) && pause?.(object);
  if (paused) return Promise.resolve(pausedResult(object, paused));
  const introduce = nest.introduce.bind(nest, finalizers);
  const nesting = { object, liveOnly, hasInner: nest.hasInner(finalizers), pause, introduce };
  if (!isDecorated(finalizers)) return inNesting(nesting, () => finalizers.finalize(object));
  return inLentNesting(nesting, async (copy) => {
    const result = await finalizers.finalize(copy);
    // The copy stands for this one call, so it must not reach the next layer. A mock may give no object.
    if ((result.object as T | undefined)?.metadata !== copy.metadata) return result;
    const restored = result.object === copy ? object : { ...result.object, metadata: object.metadata };
    return { ...result, object: restored };
  });
}

/** The answer, with the other's delay if that is shorter. An error keeps its own backoff. */
export function soonest(
  answer: HandlerResult | undefined,
  other: HandlerResult | undefined,
): HandlerResult | undefined {
  if (!answer || !other) return answer ?? other;
  const { requeueAfterMs = Infinity } = other;
  // A bare `requeue` means a backoff, which is at least this long.
  return !answer.err && requeueAfterMs < (answer.requeueAfterMs ?? backoffMs(1))
    ? { ...answer, requeueAfterMs }
    : answer;
}
