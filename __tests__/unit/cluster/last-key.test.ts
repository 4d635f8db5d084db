import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { refTo } from '../../../lib/base/object';
import { apiOf } from '../../../lib/cluster/client';
import { patchOnce, patchUntilSettled } from '../../../lib/cluster/guarded';
import { routeOf, updateWith } from '../../../lib/cluster/last-key';
import { removeKeys, setKeys, STILL_LIVE, stillHolds, unchanged } from '../../../lib/cluster/patches';
import { WIDGET } from '../../support/admin';

const [A, B] = ['a.example.com/key', 'b.example.com/key'];
const WITHOUT_A = (copy) => removeKeys(copy, [A]);
const RESIZE = { op: 'add', path: '/spec/size', value: 2 };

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
const withKeys = (finalizers) => ({ ...object, metadata: { ...object.metadata, finalizers } });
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

test('an annotation is patched only while some key still holds the object', async () => {
  start([A, B]);
  const annotate = () => [{ op: 'add', path: '/metadata/annotations/note', value: 'y' }];
  await patchOnce(api, ref, object, annotate, { lastKey: 'update' });
  expect(sent()).toContainEqual({ op: 'test', path: '/metadata/finalizers/0', value: A });
});

test('outlasts eleven lost races, and never turns to a patch', async () => {
  start([A]);
  cluster.inject({ verb: 'update', before: touch, times: 11 });
  await settle(object);
  expect(cluster.get(object)).toBeUndefined();
  expect(verbs()).not.toContain('patch');
});

test.each(['uid', 'resourceVersion'])('an update without a %s is never sent', async (name) => {
  start([A]);
  const copy = { ...object, metadata: { ...object.metadata, [name]: '' } };
  await expect(api.update(refTo(WIDGET, copy), copy)).rejects.toMatchObject({ code: 'INVALID_OBJECT' });
  expect(verbs()).toEqual([]);
});

describe('the route of a write', () => {
  const copy = (finalizers, deletionTimestamp?) => ({ metadata: { finalizers, deletionTimestamp } });
  const [live, two, none] = [copy([A]), copy([A, B], 'then'), copy([], 'then')];
  const [NOTE, STATUS] = ['/metadata/annotations/note', '/status'].map((path) => ({
    op: 'add',
    path,
    value: 1,
  }));

  test.each([
    ["a live object's last key", live, WITHOUT_A(live), { guards: [STILL_LIVE] }],
    ['one of two keys', two, WITHOUT_A(two), { guards: [stillHolds(two, B)] }],
    ['a whole list', two, setKeys(two, [B]), { guards: [] }],
    ['a note that tests a key', two, [stillHolds(two, B), NOTE], { guards: [stillHolds(two, A)] }],
    ['a note on a live object with no key', copy([]), [NOTE], { guards: [STILL_LIVE] }],
    ['a note on a terminating one', none, [NOTE], 'update'],
    ['a status on it', none, [NOTE, STATUS], 'drop'],
    [
      'a status on it during its grace period',
      { metadata: { ...none.metadata, deletionGracePeriodSeconds: 30 } },
      [STATUS],
      { guards: [{ op: 'test', path: '/metadata/deletionGracePeriodSeconds', value: 30 }] },
    ],
  ])('for %s', (_name, object, ops, route) => expect(routeOf(object, ops)).toEqual(route));

  test('that is dropped sends nothing', async () => {
    start([A]);
    await settle(none, () => [STATUS]);
    expect(verbs()).toEqual([]);
  });
});

test('with metadata only, reads the whole object for each update, and shows `decide` no more than it asked for', async () => {
  start([A, B]);
  const reads = jest.spyOn(api, 'read');
  const specs = [];
  const without = (key) => (copy) => (specs.push(copy.spec), removeKeys(copy, [key]));
  const options = { metadataOnly: true };
  cluster.inject({ verb: 'patch', before: () => cluster.update(withKeys([B, A])), times: 1 });
  cluster.inject({ verb: 'update', before: touch, times: 1 });
  await settle(await settle({ metadata: object.metadata }, without(B), options), without(A), options);
  expect({
    metadataOnly: reads.mock.calls.map(([, { metadataOnly }]) => metadataOnly),
    specs: specs.filter(Boolean),
    sent: sent().spec,
  }).toEqual({ metadataOnly: [true, false, false], specs: [], sent: { size: 1 } });
});

test('otherwise shows `decide` the whole object', async () => {
  start([A]);
  await settle(object, (copy) => (copy.spec ? WITHOUT_A(copy) : []));
  expect(cluster.get(object)).toBeUndefined();
});

test('an update sends back the text that was read, without managedFields', async () => {
  start([A]);
  const update = jest.spyOn(api, 'update');
  const source = JSON.stringify({ ...object, metadata: { ...object.metadata, managedFields: [{}] } });
  await updateWith(api, ref, source, WITHOUT_A(object), {});
  expect(update.mock.calls[0][1].metadata).toEqual({ ...object.metadata, finalizers: [] });
  expect(update.mock.calls[0][2]).toEqual({ source });
});

test('an update is not sent if a test of the metadata fails, or for a change outside the metadata', async () => {
  start([A]);
  const send = (op) => updateWith(api, ref, JSON.stringify(object), [op, ...WITHOUT_A(object)], {});
  const stale = { op: 'test', path: '/metadata/annotations/note', value: 'other' };
  await expect(send(stale)).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(send(RESIZE)).rejects.toThrow('only the metadata');
  expect(verbs()).toEqual([]);
});
