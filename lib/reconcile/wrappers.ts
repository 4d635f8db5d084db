import { z } from 'zod';
import { BoundedMap } from '../base/bounded-map';
import { Fault } from '../base/fault';
import { isRecord } from '../base/json';
import { isTerminating, type KubeObject } from '../base/object';
import { quote } from '../base/text';
import { parseOptions } from '../base/validate';
import { clientSchema, type KubeClient } from '../cluster/client';
import { SOON_MS, WAIT_MS } from '../registry/answer';
import { type FinalizeOptions, LIVE_ONLY } from '../registry/engine';
import { createFinalizers } from '../registry/finalizers';
import { keySchema, registrySchema } from '../registry/options';
import { notHandlers } from '../registry/rule';
import type {
  FinalizeResult,
  Finalizer,
  FinalizersOptions,
  Handler,
  HandlerResult,
  KeyOptions,
} from '../registry/types';
import { asPlainApply, assertNotHidden } from './hidden';
import type { Apply, Reconcile } from './types';
import { verdictOf } from './verdict';

type Wrapper<T> = (object: T) => Promise<void | HandlerResult>;

/** A wrapper taken apart, so that an outer one can drive it. */
interface Layer<T> {
  finalizers: Finalizer<T>;
  steps: (Layer<T> | Reconcile<T>)[];
}

/** One walk over the layers with a live object. */
interface Walk<T> {
  object: T;
  /** Whether there is more than one layer, so that the order of cleanup matters. */
  nested: boolean;
  /** The soonest requeue from a registry that let us proceed, as one with a cleanup under way does. */
  requeue?: FinalizeResult<T>;
}

const layers = new WeakMap<object, unknown>();

/**
 * A reconcile that calls `finalize` first, and `apply` only once the keys are stored. It never rejects: what
 * `apply` throws comes back as `{ err }`.
 *
 * `apply`, or an entry of its list, may be another wrapper. A terminating object goes to those first, last
 * to first, and this one's cleanup waits until their keys are gone.
 */
export function withFinalizers<T extends KubeObject>(finalizers: Finalizer<T>, apply: Apply<T>): Wrapper<T> {
  if (typeof (finalizers as Partial<Finalizer<T>> | undefined)?.finalize !== 'function') {
    throw new Fault(
      'INVALID_OPTION',
      `withFinalizers: pass a registry from createFinalizers, not ${quote(finalizers)}.`,
    );
  }
  const layer: Layer<T> = { finalizers, steps: stepsOf(apply) };
  const nested = layer.steps.some((step) => typeof step !== 'function');

  // Until the inner keys are gone this layer's registry has not seen the deletion, and would trust a stale copy.
  const heldUp = new BoundedMap<string, number>();

  async function finish(object: T): Promise<FinalizeResult<T>> {
    const uid = object.metadata?.uid ?? '';
    if (uid) heldUp.set(uid, WAIT_MS);
    const result = await tearDown(layer, object);
    if (uid && result.requeueAfterMs) heldUp.set(uid, result.requeueAfterMs);
    else heldUp.delete(uid);
    return result;
  }

  const wrapper: Wrapper<T> = async (object) => {
    try {
      assertNotHidden(object);
      if (nested && isTerminating(object)) return await finish(object);
      const requeueAfterMs = heldUp.get(object.metadata?.uid ?? '');
      if (requeueAfterMs) return { requeue: true, requeueAfterMs };
      const walk: Walk<T> = { object, nested };
      const answer = await buildUp(layer, walk);
      // The copy was stale: a registry found the object terminating, and left the order to us.
      if (nested && isTerminating(walk.object)) return await finish(walk.object);
      return soonest(answer, walk.requeue);
    } catch (err) {
      return { requeue: true, err: err ?? new Error('`apply` threw no error object') };
    }
  };
  layers.set(wrapper, layer);
  notHandlers.add(wrapper);
  return wrapper;
}

const wrapperSchema = z.strictObject({
  ...registrySchema.shape,
  ...keySchema.shape,
  client: clientSchema,
  // Checked where they are used.
  key: z.unknown().optional(),
  apply: z.unknown().optional(),
  cleanup: z.unknown().optional(),
});

/** `withFinalizers` for a single key: the registry, its one registration and the wrapper in one call. */
export function withFinalizer<T extends KubeObject>(
  options: FinalizersOptions &
    KeyOptions<T> & { client: KubeClient; key: string; apply: Apply<T>; cleanup: Handler<T> },
): Wrapper<T> {
  const parsed = Object.entries(parseOptions(wrapperSchema, options, 'withFinalizer'));
  const pick = ({ shape }: z.ZodObject): object =>
    Object.fromEntries(parsed.filter(([name]) => name in shape));
  const finalizers = createFinalizers<T>(pick(registrySchema));
  finalizers.register(options.key, options.cleanup, pick(keySchema));
  return withFinalizers(finalizers, options.apply);
}

function stepsOf<T>(apply: Apply<T>): Layer<T>['steps'] {
  return [apply].flat().map((step: unknown) => {
    if (typeof step === 'function') return (layers.get(step) ?? step) as Layer<T> | Reconcile<T>;
    throw new Fault(
      'INVALID_HANDLER',
      `\`apply\` must be a function or a list of functions, not ${quote(step)}.`,
    );
  });
}

/** A registry that has let the walk proceed, and the version that it saw. */
interface Gate<T> {
  finalizers: Finalizer<T>;
  version?: string | undefined;
}

/** Stores each layer's keys before the steps inside it. Resolves to the answer that stopped it, if any. */
async function buildUp<T extends KubeObject>(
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
  const liveOnly: FinalizeOptions = { [LIVE_ONLY]: true };
  const result = await (walk.nested
    ? gate.finalizers.finalize(walk.object, liveOnly)
    : gate.finalizers.finalize(walk.object));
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
  const verdict = verdictOf(answer);
  if (verdict.kind === 'done') return undefined;
  const usable = verdict.kind === 'waiting' || (isRecord(answer) && answer.err === verdict.cause);
  return usable ? (answer as HandlerResult) : { requeue: true, err: verdict.cause };
}

/** Inner layers first, last to first. Stops at one whose keys are not all gone from the stored object. */
async function tearDown<T>({ finalizers, steps }: Layer<T>, terminating: T): Promise<FinalizeResult<T>> {
  let object = terminating;
  for (const step of steps.toReversed()) {
    if (typeof step === 'function') continue;
    const result = await tearDown(step, object);
    if (result.requeue || result.state === 'finalizing') return result;
    object = result.object;
  }
  return finalizers.finalize(object);
}

/** The answer, with the other's delay if that is shorter. An error keeps its own backoff. */
function soonest(
  answer: HandlerResult | undefined,
  other: HandlerResult | undefined,
): HandlerResult | undefined {
  if (!answer || !other) return answer ?? other;
  const { requeueAfterMs = Infinity } = other;
  return !answer.err && requeueAfterMs < (answer.requeueAfterMs ?? 0)
    ? { ...answer, requeueAfterMs }
    : answer;
}
