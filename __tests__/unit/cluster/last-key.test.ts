import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { refTo } from '../../../lib/base/object';
import { apiOf } from '../../../lib/cluster/client';
import { patchOnce, patchUntilSettled } from '../../../lib/cluster/guarded';
import { removeKeys, setKeys, unchanged } from '../../../lib/cluster/patches';
import { WIDGET } from '../../support/admin';

const [A, B] = ['a.example.com/key', 'b.example.com/key'];
const WITHOUT_A = (copy) => removeKeys(copy, [A]);

let cluster, api, object, ref;
function start(keys) {
  cluster = fakeCluster();
  api = apiOf(cluster.client);
  const metadata = { name: 'n', annotations: { note: 'x' } };
  object = cluster.create(terminating({ ...WIDGET, metadata, spec: { size: 1 } }, keys));
  ref = refTo(WIDGET, object);
}
const settle = (copy, decide = WITHOUT_A, options?) =>
  patchUntilSettled(api, ref, copy, decide, { lastKey: 'update', ...options });
const verbs = () => cluster.requests.map(({ verb }) => verb);
const sent = () => cluster.requests.at(-1).body;
const touch = () => cluster.update({ ...cluster.get(object), status: { beat: cluster.requests.length } });

test.each([
  ['removeKeys', WITHOUT_A],
  ['setKeys', (copy) => (copy.metadata.finalizers ? setKeys(copy, []) : [])],
  ['unchanged', (copy) => (copy.metadata.finalizers ? [unchanged(copy), ...WITHOUT_A(copy)] : [])],
])('a last removal by %s from a fresh read is one update', async (_, decide) => {
  start([A, A]);
  const onPatched = jest.fn();
  await settle(await api.read(ref), decide, { onPatched });
  expect([verbs(), cluster.get(object)]).toEqual([['get', 'update'], undefined]);
  expect(onPatched).toHaveBeenCalledTimes(1);
});

test('a removal that leaves another key is one patch', async () => {
  start([A, B]);
  await settle(object);
  expect([verbs(), cluster.get(object).metadata.finalizers]).toEqual([['patch'], [B]]);
});

test("the reply to a patch serves as the next update's read", async () => {
  start([A, B]);
  await settle(await settle(object), (copy) => removeKeys(copy, [B]));
  expect(verbs()).toEqual(['patch', 'update']);
});

test("a caller's edits to its copy are not stored, and extras are", async () => {
  start([A]);
  const copy = await api.read(ref);
  copy.spec.size = 2;
  copy.metadata.labels = { edited: 'yes' };
  await settle(copy, WITHOUT_A, { extras: () => [{ op: 'remove', path: '/metadata/annotations/note' }] });
  expect(sent()).toEqual({ ...object, metadata: { ...object.metadata, finalizers: [], annotations: {} } });
});

test('a change outside the metadata is stored first, while the key still holds', async () => {
  start([A]);
  const resize = { op: 'add', path: '/spec/size', value: 2 };
  await settle(object, (copy) =>
    copy.metadata.finalizers ? [unchanged(copy), resize, ...WITHOUT_A(copy)] : [],
  );
  expect([verbs(), sent().spec, cluster.get(object)]).toEqual([
    ['get', 'patch', 'update'],
    { size: 2 },
    undefined,
  ]);
});

test('an annotation is patched only while some key still holds the object', async () => {
  start([A, B]);
  const annotate = () => [{ op: 'add', path: '/metadata/annotations/note', value: 'y' }];
  await patchOnce(api, ref, object, annotate, { lastKey: 'update' });
  expect(sent()).toContainEqual({ op: 'test', path: '/metadata/finalizers/0', value: A });
});

test('outlasts a hundred lost races', async () => {
  start([A]);
  cluster.inject({ verb: 'update', before: touch, times: 100 });
  await settle(object);
  expect(cluster.get(object)).toBeUndefined();
  expect(verbs()).not.toContain('patch');
});

test.each([
  [0, 500],
  [1_000, 21],
])('keeps the key and says why when it can never win, at %i ms a try', async (ms, tries) => {
  start([A]);
  const now = jest
    .spyOn(performance, 'now')
    .mockImplementation(() => verbs().filter((verb) => verb === 'update').length * ms);
  cluster.inject({ verb: 'update', before: touch });
  const err = await settle(object).catch((thrown) => thrown);
  now.mockRestore();
  expect(err.message).toContain(`Could not update Widget n in ${tries} tries: another writer`);
  expect(cluster.get(object).metadata.finalizers).toEqual([A]);
});

test.each(['uid', 'resourceVersion'])('an update without a %s is never sent', async (name) => {
  start([A]);
  const copy = { ...object, metadata: { ...object.metadata, [name]: '' } };
  await expect(api.update(refTo(WIDGET, copy), copy)).rejects.toMatchObject({ code: 'INVALID_OBJECT' });
  expect(verbs()).toEqual([]);
});
