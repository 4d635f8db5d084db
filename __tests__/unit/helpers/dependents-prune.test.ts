import { reconcileLoop } from 'kube-finalizers';
import { until } from '../../support/until';
import { BUCKET, changed, CONFIG_MAP, fault, KEY, SECRET, setUp } from './dependents-support';

const names = (refs) => refs.map(({ kind, namespace, name }) => `${kind} ${namespace}/${name}`).sort();
const NOTHING = { deleted: [], errors: [] };

test("matches by kind, namespace and name, and leaves other owners' children", async () => {
  const { dependents, bucket, child } = setUp();
  const owner = bucket();
  const kept = child(owner, 'a');
  child(owner, 'b');
  child(owner, 'a', CONFIG_MAP);
  child(owner, 'a', SECRET, { namespace: 'other' });
  child(bucket('other'), 'c');
  const { deleted, errors } = await dependents.prune(owner, [{ ...kept, apiVersion: 'v2' }]);
  expect([names(deleted), errors]).toEqual([['ConfigMap apps/a', 'Secret apps/b', 'Secret other/a'], []]);
});

test('only lists when nothing is unwanted, or already terminating', async () => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  cluster.delete(child(owner, 'going', SECRET, { finalizers: [KEY] }));
  expect(await dependents.prune(owner, [child(owner, 'a')])).toEqual(NOTHING);
  expect(cluster.requests.map(({ verb }) => verb)).toEqual(['list', 'list']);
});

test.each([
  ['no list', () => undefined, 'must be a list'],
  ['a name alone', () => ['a'], 'keep[0] is unusable'],
  ['no apiVersion', (secret) => [{ ...secret, apiVersion: undefined }], 'no apiVersion'],
  ['no kind', (secret) => [secret, { ...secret, kind: '' }], 'keep[1] has no kind'],
  ['no name', (secret) => [changed(secret, { name: undefined })], 'no metadata.name'],
  ['no namespace', (secret) => [changed(secret, { namespace: undefined })], 'no metadata.namespace'],
  ['a misspelt kind', (secret) => [{ ...secret, kind: 'secret' }], 'not in `kinds`'],
])('rejects a `keep` with %s, before any request', async (_, keep, text) => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  await expect(dependents.prune(owner, keep(child(owner, 'a')))).rejects.toEqual(
    fault('INVALID_OBJECT', text),
  );
  expect(cluster.requests).toEqual([]);
});

test('rejects an owner that does not say how new it is', async () => {
  const { dependents, bucket } = setUp();
  const owner = changed(bucket(), { generation: undefined, resourceVersion: undefined });
  await expect(dependents.prune(owner, [])).rejects.toEqual(fault('INVALID_OBJECT', 'generation'));
});

test.each([
  ['has a new spec', ({ cluster }, owner) => cluster.update({ ...owner, spec: { size: 2 } }), 'has changed'],
  ['is deleted', ({ cluster }, owner) => cluster.delete(owner), 'is terminating'],
  [
    'is replaced',
    ({ cluster, bucket }, owner) => {
      cluster.delete(cluster.update(changed(owner, { finalizers: [] })));
      bucket();
    },
    'is gone',
  ],
])('deletes nothing if the owner %s while its children are listed', async (_, change, text) => {
  const world = setUp();
  const owner = world.bucket('photos', { finalizers: [KEY] });
  world.child(owner, 'a');
  world.cluster.inject({
    verb: 'list',
    times: 1,
    before: () => new Promise(setImmediate).then(() => change(world, owner)),
  });
  expect(await world.dependents.prune(owner, [])).toEqual({ deleted: [], errors: [fault('CONFLICT', text)] });
});

test('deletes nothing if the owner cannot be read', async () => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  child(owner, 'a');
  cluster.inject({ verb: 'get', answer: 403 });
  expect(await dependents.prune(owner, [])).toEqual({ deleted: [], errors: [fault('FORBIDDEN')] });
});

test("unmarks when only the server's copy of the owner says to retain", async () => {
  const { cluster, dependents, bucket, child } = setUp({
    retain: ({ metadata }) => Boolean(metadata.annotations?.keep),
  });
  const owner = bucket();
  const secret = child(owner, 'a');
  cluster.update(changed(owner, { annotations: { keep: 'yes' } }));
  expect(await dependents.prune(owner, [])).toEqual(NOTHING);
  expect(cluster.get(secret).metadata.labels).toBeUndefined();
});

test('reports a child that changes before every delete, and a malformed mark once', async () => {
  const { cluster, dependents, bucket, child, keepChanging, sent } = setUp();
  const owner = bucket();
  keepChanging(child(owner, 'busy'));
  cluster.update(changed(child(owner, 'bad'), { annotations: {} }));
  expect((await dependents.prune(owner, [])).errors).toEqual([
    fault('INVALID_MARK', 'apps/bad'),
    fault('CONFLICT', 'apps/busy'),
  ]);
  expect(sent('get')).toHaveLength(3);
});

test('starts no delete once its signal has aborted', async () => {
  const { cluster, dependents, bucket, litter, sent } = setUp();
  const owner = bucket();
  litter(owner, 50);
  const controller = new AbortController();
  cluster.inject({ verb: 'delete', before: () => controller.abort() });
  expect((await dependents.prune(owner, [], { signal: controller.signal })).errors).toEqual([
    fault('ABORTED'),
  ]);
  expect(sent('delete')).toHaveLength(1);
});

test("under a loop, it starts no delete once the loop's signal has aborted", async () => {
  const { cluster, dependents, bucket, litter, sent } = setUp();
  litter(bucket(), 50);
  const controller = new AbortController();
  cluster.inject({ verb: 'delete', before: () => controller.abort() });
  let result;
  reconcileLoop(
    cluster.informer(BUCKET),
    async (owner) => void (result = await dependents.prune(owner, [])),
    {
      signal: controller.signal,
    },
  );
  expect((await until(() => result)).errors).toEqual([fault('ABORTED')]);
  expect(sent('delete')).toHaveLength(1);
});

test("it keeps the loop's signal when a pool calls it from outside the reconcile", async () => {
  const { cluster, dependents, bucket, litter, sent } = setUp();
  litter(bucket(), 50);
  const controller = new AbortController();
  cluster.inject({ verb: 'delete', before: () => controller.abort() });
  let submit;
  const pooled = new Promise((resolve) => (submit = resolve)).then((owner) => dependents.prune(owner, []));
  const reconcile = async (owner) => {
    submit(owner);
    await pooled;
  };
  reconcileLoop(cluster.informer(BUCKET), reconcile, { signal: controller.signal });
  expect((await pooled).errors).toEqual([fault('ABORTED')]);
  expect(sent('delete')).toHaveLength(1);
});
