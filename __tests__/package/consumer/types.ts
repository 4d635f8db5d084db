// What the types promise. It is compiled, never run. A line under @ts-expect-error must not compile.
import {
  addFinalizer,
  createDependents,
  createFinalizers,
  FinalizeError,
  finalizerKey,
  hasFinalizer,
  isTerminating,
  reconcileLoop,
  releaseKeys,
  removeFinalizer,
  watch,
  whileInUse,
  withFinalizer,
  withFinalizers,
} from 'kube-finalizers';
import type {
  ErrorCode,
  FinalizeResult,
  Finalizer,
  Finalizers,
  Handler,
  HandlerContext,
  KubeClient,
  KubeObject,
  Reconcile,
  Registerer,
} from 'kube-finalizers';
import { prometheusObserver } from 'kube-finalizers/prometheus';
import { fakeCluster, finalizeResult, mockFinalizers, terminating } from 'kube-finalizers/testing';
import type { FakeCluster, FakeInformer } from 'kube-finalizers/testing';
import { Registry } from 'prom-client';

/** True only for the same type, so that `any` does not pass. */
type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(same: Same<A, B>): void };

interface Bucket extends KubeObject {
  spec: { retain: boolean };
}
declare const bucket: Bucket;
declare function empty(bucket: Bucket, signal: AbortSignal): Promise<number>;
declare function provision(bucket: Bucket): Promise<void>;
declare function callApi(): Promise<{ status: number; message: string }>;

const KEY = 'example.com/key';
const resource = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' } as const;
const cluster = fakeCluster();
const { client } = cluster;
const finalizers = createFinalizers<Bucket>({ client, resource, observe: prometheusObserver() });
prometheusObserver({ registry: new Registry() });

// A whole reconcile. A FinalizeResult is a valid answer.
finalizers.register(KEY, async (object, { signal }) => {
  typeOf(object).is<Bucket>(true);
  const left = await empty(object, signal);
  if (left > 0) return { requeue: true, requeueAfterMs: 5_000, message: `${left} objects left` };
});
async function reconcile(object: Bucket) {
  const result = await finalizers.finalize(object);
  typeOf(result.object).is<Bucket>(true);
  typeOf(result.err?.errors[0]?.code).is<ErrorCode | undefined>(true);
  if (result.err instanceof FinalizeError) typeOf(result.err.message).is<string>(true);
  if (!result.proceed) return result;
  await provision(result.object);
}
reconcileLoop(cluster.informer(resource), reconcile, { onGone: (last) => last.spec.retain });
reconcileLoop(watch(client, resource, { namespace: 'shop' }), reconcile);
typeOf(watch<Bucket>(client, resource).get({ name: 'a' })).is<Bucket | undefined>(true);
void cluster.get<Bucket>({ ...resource, namespace: 'shop', name: 'a' })?.spec.retain;
reconcileLoop(cluster.informer<Bucket>(resource), reconcile, { onGone: (last) => last.spec.retain });
((object) => finalizers.finalize(object)) satisfies Reconcile<Bucket>;
(hasFinalizer(bucket, KEY) && isTerminating(bucket)) satisfies boolean;

// Wrappers nest, and keep the object's type.
const inner = withFinalizer({ client, key: KEY, apply: provision, cleanup: provision });
withFinalizers(finalizers, [inner, provision, (object) => typeOf(object).is<Bucket>(true)]);
withFinalizers(finalizers, [inner, provision] as const) satisfies Reconcile<Bucket>;
// @ts-expect-error a wrapper needs a client
withFinalizer({ key: KEY, apply: provision, cleanup: provision });

// A handler's answers.
finalizers.register(KEY, () => {});
finalizers.register(KEY, { finalize: provision });
finalizers.register(KEY, () => ({ requeue: false }));
finalizers.register(KEY, async () => ({ requeueAfterMs: 1 }));
finalizers.register(KEY, async () => ({ err: new Error('down') }));
// @ts-expect-error a misspelt field
finalizers.register(KEY, () => ({ requeueAfter: 1, message: 'waiting' }));
// @ts-expect-error a misspelt field, in a promise
finalizers.register(KEY, async () => ({ requeueAfter: 1, message: 'waiting' }));
// @ts-expect-error a misspelt field, on one path
finalizers.register(KEY, async (object) =>
  object.spec.retain ? undefined : { requeueAfter: 1, message: '' },
);
// @ts-expect-error a message alone
finalizers.register(KEY, () => ({ message: 'waiting' }));
// @ts-expect-error an API's reply
finalizers.register(KEY, callApi);
// @ts-expect-error an API's reply, from an object's method
finalizers.register(KEY, { finalize: callApi });
// @ts-expect-error an API's reply, from a reconcile
withFinalizers(finalizers, callApi);
// @ts-expect-error a boolean
finalizers.register(KEY, async () => false);

// A key's options.
const keys = ['example.com/other'] as const;
finalizers.register(KEY, provision, { after: keys, afterExternal: keys, formerly: keys });
finalizers.register(KEY, provision, { when: (object) => !object.spec.retain, unmatched: 'drop' });
// @ts-expect-error `when` needs `unmatched`
finalizers.register(KEY, provision, { when: () => true });
// @ts-expect-error `when` needs `unmatched` in a wrapper too
withFinalizer({ client, key: KEY, apply: provision, cleanup: provision, when: () => true });
// @ts-expect-error `when` is synchronous
finalizers.register(KEY, provision, { when: async () => true, unmatched: 'keep' });
// @ts-expect-error an unknown option
finalizers.register(KEY, provision, { timeout: 1 });

// An option may be undefined, also under exactOptionalPropertyTypes.
declare const maybe: { client?: KubeClient; ms?: number; signal?: AbortSignal; namespace?: string };
createFinalizers({ client: maybe.client }).register(KEY, () => {}, { timeoutMs: maybe.ms });
finalizers.finalize(bucket, { signal: maybe.signal });
releaseKeys({ client, resource, keys, namespace: maybe.namespace });

// An object literal is a valid mock.
const finalizer: Finalizer<Bucket> = { finalize: async (object) => finalizeResult(object) };
const registerer: Registerer<Bucket> = { register() {}, retire() {} };
({ ...finalizer, ...registerer, keys: () => [] }) satisfies Finalizers<Bucket>;
({ key: KEY, signal: AbortSignal.abort(), attempt: 1, setStatus() {} }) satisfies HandlerContext;
const nothing = { updated: false, statusUpdated: false, added: [], removed: [], pending: [] };
({
  proceed: true,
  requeue: false,
  state: 'live',
  object: bucket,
  ...nothing,
}) satisfies FinalizeResult<Bucket>;
cluster satisfies FakeCluster;
typeOf(cluster.informer<Bucket>(resource)).is<FakeInformer<Bucket>>(true);
const mock = mockFinalizers<Bucket>([{ err: new Error('down') }, { state: 'gone' }]);
mock satisfies Finalizers<Bucket>;
typeOf(mock.calls).is<Bucket[]>(true);

// KubeClient is opaque.
typeOf<Extract<keyof KubeClient, string>>('close').is<'close'>(true);
// @ts-expect-error only connect and fakeCluster make one
createFinalizers({ client: { close() {} } });

// Dependents' handlers fit a registry of any kind.
const dependents = createDependents({ client, owner: resource, kinds: [resource] as const });
finalizers.register(KEY, dependents.finalize);
finalizers.register(
  KEY,
  whileInUse(async (object) => (object.spec.retain ? [bucket] : [])),
);
dependents.finalize satisfies Handler<KubeObject>;
typeOf(dependents.mark(bucket, bucket)).is<Bucket>(true);

// Inline literals may have fields that KubeObject lacks, and keep them.
typeOf(addFinalizer({ metadata: { name: 'a' }, spec: { size: 1 } }, KEY).spec.size).is<number>(true);
typeOf(removeFinalizer({ metadata: { name: 'a' }, spec: { size: 1 } }, KEY).spec.size).is<number>(true);
typeOf(terminating({ metadata: { name: 'a' }, spec: { size: 1 } }, keys).spec.size).is<number>(true);
typeOf(cluster.create({ ...resource, metadata: { name: 'a' }, spec: { size: 1 } }).spec.size).is<number>(
  true,
);
cluster.get({ ...resource, metadata: { name: 'a' }, spec: { size: 1 } });
cluster.update({ ...resource, metadata: { name: 'a' }, spec: { size: 2 } });
dependents.mark(bucket, { metadata: { name: 'b' }, data: {} });
cluster.delete({ ...resource, metadata: { name: 'a' }, spec: { size: 2 } });
hasFinalizer({ metadata: { name: 'a' }, spec: { size: 1 } }, KEY);
isTerminating({ metadata: { name: 'a' }, spec: { size: 1 } });
addFinalizer({ metadata: { generateName: 'a-', ownerReferences: [] } }, KEY);
void cluster.create({ ...resource, metadata: { name: 'a' }, spec: {} }).metadata.uid;
void addFinalizer({ metadata: { name: 'a' } }, KEY).metadata.finalizers;
void terminating({ metadata: { name: 'a' } }).metadata.deletionTimestamp;
finalizerKey(resource, 'backup') satisfies string;
