// What dependents do about marks that others wrote, owners that are elsewhere, and an uninstall.
import { createDependents } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { apiOf } from '../../../lib/cluster/client';
import { repairsOn } from '../../../lib/cluster/repairs';
import { BUCKET, changed, CONFIG_MAP, context, fault, KEY, SECRET, setUp } from './dependents-support';

const NOTHING = { deleted: [], unclaimed: [], spared: [], errors: [] };
const OWNER = 'kube-finalizers/owner';
const [KIND, NAME, UID] = ['kind', 'name', 'uid'].map((part) => `${OWNER}-${part}`);
const secret = (name, metadata = {}) => ({ ...SECRET, metadata: { namespace: 'tenant', name, ...metadata } });
const names = (refs) => refs.map(({ name }) => name).sort();

let warn;
beforeEach(() => (warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined)));
afterEach(() => jest.restoreAllMocks());

describe("an object with an owner's uid label and a malformed mark", () => {
  test.each([
    ['nothing else', () => ({})],
    ['the kind label', ({ labels }) => ({ labels: { [KIND]: labels[KIND] } })],
    ['text in the annotation', () => ({ annotations: { [OWNER]: 'team-a' } })],
    ["the rest of another owner's mark", (theirs) => theirs],
  ])('does not hold the owner if it has %s, and is reported once', async (_, pick) => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const rest = pick(dependents.mark(bucket('other'), secret('stray')).metadata);
    const labels = { ...rest.labels, [UID]: owner.metadata.uid };
    const stray = cluster.create(secret('stray', { ...rest, labels, finalizers: [KEY] }));
    child(owner, 'real');

    expect(await dependents.finalize(owner, context)).toBeUndefined();
    expect(await dependents.finalize(owner, context)).toBeUndefined();
    expect(cluster.list(SECRET)).toEqual([stray]);
    expect(warn.mock.calls).toEqual([
      [
        expect.stringMatching(/Bucket shop\/photos.*Secret tenant\/stray/),
        { code: 'KUBE_FINALIZERS_STRAY_MARK' },
      ],
    ]);
    expect((await dependents.prune(owner, [])).errors).toEqual([fault('INVALID_MARK', 'tenant/stray')]);
  });

  test.each([
    ['its annotation', ({ labels }) => ({ labels, annotations: {} })],
    ['its other labels', ({ labels }) => ({ labels: { [UID]: labels[UID] } })],
  ])('holds the owner if it may be a child that has lost %s', async (_, damage) => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const real = child(owner, 'real');
    const damaged = cluster.update(changed(real, damage(real.metadata)));
    await expect(dependents.finalize(owner, context)).rejects.toEqual(fault('INVALID_MARK', 'apps/real'));
    expect(cluster.get(real)).toEqual(damaged);
  });
});

test("a user's labels and annotations that resemble a mark are neither read nor removed", async () => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  const { labels, annotations } = dependents.mark(owner, secret('a')).metadata;
  const renamed = (map) =>
    Object.fromEntries(
      Object.entries(map).flatMap(([name, value]) => [
        [`${name}-note`, value],
        [`my.${name}`, value],
        [name.split('/')[1], value],
      ]),
    );
  // The last of each has one of our names, but in the other map.
  const theirs = {
    labels: { ...renamed(labels), [OWNER]: 'team-a' },
    annotations: { ...renamed(annotations), [UID]: owner.metadata.uid },
  };
  const bystander = cluster.create(secret('a', theirs));
  const marked = child(owner, 'b', SECRET, theirs);

  expect(dependents.ownerOf(bystander)).toBeUndefined();
  expect(dependents.unmark(marked).metadata).toEqual({ ...marked.metadata, ...theirs });
  expect(names((await dependents.unmarkAll()).unmarked)).toEqual(['b']);
  expect(await dependents.finalize(owner, context)).toBeUndefined();
  cluster.delete(owner);
  expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
  expect(cluster.list(SECRET)).toEqual([
    bystander,
    changed(marked, { ...theirs, resourceVersion: expect.any(String) }),
  ]);
  expect(warn).not.toHaveBeenCalled();
});

test.each([
  ['a name that no object can have', { name: 'a/b' }, 'INVALID_OBJECT'],
  ['a very long name', { name: 'a'.repeat(100_000) }, 'FORBIDDEN'],
  ['a namespace that may not be read', { namespace: 'kube-system' }, 'FORBIDDEN'],
])("a sweep's error for a mark with %s names the object that carries it", async (_, address, code) => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  child(changed(owner, address), 'forged');
  child(owner, 'orphan');
  cluster.delete(owner);
  cluster.inject({ verb: 'get', match: (to) => `${to.namespace}/${to.name}` !== 'shop/photos', answer: 403 });
  const result = await dependents.sweep({ minAgeMs: 0 });
  expect(result).toMatchObject({
    deleted: [{ name: 'orphan' }],
    errors: [fault(code, 'Secret apps/forged')],
  });
  expect(result.errors[0].message.length).toBeLessThan(1200);
});

describe('maxDeletes', () => {
  beforeEach(() => jest.spyOn(console, 'error').mockImplementation(() => undefined));

  /** Five orphans of two kinds, beside children that a sweep would keep anyway. */
  function orphaned() {
    const world = setUp();
    const { cluster, bucket, child, litter } = world;
    const [gone, alsoGone, live, replaced] = ['gone', 'also-gone', 'live', 'replaced'].map((name) =>
      bucket(name),
    );
    litter(gone, 4);
    child(alsoGone, 'entry', CONFIG_MAP);
    cluster.delete(child(gone, 'terminating', SECRET, { finalizers: [KEY] }));
    child(live, 'owned');
    child(replaced, 'unclaimed');
    [gone, alsoGone, replaced].forEach(cluster.delete);
    bucket('replaced');
    return { ...world, live };
  }

  test.each([
    [4, false],
    [0, false],
    [4, true],
  ])('of %i stops five deletes, and gives the count (dryRun: %s)', async (maxDeletes, dryRun) => {
    const { dependents, sent } = orphaned();
    expect(await dependents.sweep({ minAgeMs: 0, maxDeletes, dryRun })).toMatchObject({
      deleted: [],
      unclaimed: [{ name: 'unclaimed' }],
      errors: [fault('TOO_MANY_DELETES', `deleted 5, and \`maxDeletes\` is ${maxDeletes}`)],
    });
    expect(sent('delete')).toEqual([]);
  });

  test('allows exactly that many, even if another owner goes meanwhile', async () => {
    const { cluster, dependents, live } = orphaned();
    cluster.inject({ verb: 'delete', times: 1, before: () => cluster.delete(live), answer: 409 });
    const { deleted, ...rest } = await dependents.sweep({ minAgeMs: 0, maxDeletes: 5 });
    expect(names(deleted)).toEqual(['child-0', 'child-1', 'child-2', 'child-3', 'entry']);
    expect(rest).toMatchObject({ unclaimed: [{ name: 'unclaimed' }], errors: [] });
  });

  test('an owner that comes back during the count keeps its children', async () => {
    const { cluster, dependents, bucket } = orphaned();
    cluster.inject({ name: 'live', before: () => new Promise(setImmediate).then(() => bucket('gone')) });
    expect(names((await dependents.sweep({ minAgeMs: 0, maxDeletes: 5 })).deleted)).toEqual(['entry']);
  });

  test.each([[-1], [1.5], ['10'], [NaN], [null]])('refuses %p before any request', async (maxDeletes) => {
    const { cluster, dependents } = orphaned();
    expect((await dependents.sweep({ minAgeMs: 0, maxDeletes })).errors).toEqual([
      fault('INVALID_OPTION', '`maxDeletes`'),
    ]);
    expect(cluster.requests).toEqual([]);
  });
});

describe('ownerClient', () => {
  function twoClusters(kinds = [SECRET]) {
    const hub = fakeCluster();
    const owner = hub.create({ ...BUCKET, metadata: { namespace: 'shop', name: 'photos' } });
    return { hub, owner, ...setUp({ ownerClient: hub.client, kinds }) };
  }

  test('keeps the children of an owner that is live, or under repair, there', async () => {
    const { hub, owner, dependents, child } = twoClusters();
    child(owner, 'a');
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    hub.delete(owner);
    const repairs = repairsOn(apiOf(hub.client)).set({}, owner.metadata.uid);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    repairs.clear();
    expect(names((await dependents.sweep({ minAgeMs: 0 })).deleted)).toEqual(['a']);
  });

  test("lets an owner mark objects that have its name or its namespace's in the other cluster", () => {
    const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
    const { owner, dependents } = twoClusters([BUCKET, NAMESPACE]);
    for (const child of [changed(owner, { uid: undefined }), { ...NAMESPACE, metadata: { name: 'shop' } }])
      expect(dependents.ownerOf(dependents.mark(owner, child))).toMatchObject({ name: 'photos' });
    expect(() => dependents.mark(owner, owner)).toThrow(fault('INVALID_OBJECT', 'cannot own itself'));
  });

  test('must be a client', () => {
    expect(() => setUp({ ownerClient: {} })).toThrow(fault('INVALID_OPTION', '`ownerClient`'));
  });
});

describe('unmarkAll', () => {
  const volumes = ({ client }) =>
    createDependents({ client, owner: { ...BUCKET, kind: 'Volume' }, kinds: [SECRET] });
  const VOLUME = { metadata: { namespace: 'shop', name: 'photos', uid: 'volume' } };

  test("removes whole, damaged and copied marks, and leaves another kind of owner's", async () => {
    const { cluster, dependents, bucket, child, sent } = setUp();
    const owner = bucket();
    const { labels, annotations } = child(owner, 'whole', CONFIG_MAP).metadata;
    cluster.delete(child(owner, 'terminating', SECRET, { finalizers: [KEY] }));
    cluster.create(secret('copy', { labels, annotations }));
    cluster.create(secret('labels', { labels }));
    cluster.create(secret('annotation', { annotations }));
    cluster.create(secret('later', { labels, annotations: { [OWNER]: '{"v":2}' } }));
    const theirs = cluster.create(volumes(cluster).mark(VOLUME, secret('theirs')));
    const all = ['annotation', 'copy', 'labels', 'later', 'terminating', 'whole'];

    expect(names((await dependents.unmarkAll({ dryRun: true })).unmarked)).toEqual(all);
    expect(sent('patch')).toEqual([]);
    const { unmarked, errors } = await dependents.unmarkAll();
    expect({ unmarked: names(unmarked), errors }).toEqual({ unmarked: all, errors: [] });
    const objects = [SECRET, CONFIG_MAP].flatMap(cluster.list);
    expect(objects.filter(({ metadata }) => metadata.labels ?? metadata.annotations)).toEqual([theirs]);
    expect(objects).toHaveLength(7);
    expect(await dependents.unmarkAll()).toEqual({ unmarked: [], errors: [] });
    expect(cluster.requests.filter(({ kind }) => kind === 'Bucket')).toEqual([]);
  });

  test('reports a mark that names two kinds of owner, and leaves it', async () => {
    const { cluster, dependents, bucket } = setUp();
    const { labels } = dependents.mark(bucket(), secret('a')).metadata;
    const mixed = cluster.create(changed(volumes(cluster).mark(VOLUME, secret('a')), { labels }));
    expect(await dependents.unmarkAll()).toEqual({
      unmarked: [],
      errors: [fault('INVALID_MARK', 'tenant/a')],
    });
    expect(cluster.get(mixed)).toEqual(mixed);
  });

  test('unmarks a child that is edited meanwhile, but not one that another kind of owner takes', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const [edited, taken] = [child(owner, 'edited'), child(owner, 'taken')];
    const takeOver = () => cluster.update(volumes(cluster).mark(VOLUME, dependents.unmark(taken)));
    cluster.inject({
      name: 'edited',
      times: 1,
      before: () => cluster.update({ ...edited, data: { a: 'b' } }),
    });
    cluster.inject({ name: 'taken', times: 1, before: takeOver });
    expect(await dependents.unmarkAll()).toMatchObject({ unmarked: [{ name: 'edited' }], errors: [] });
    expect(cluster.get(taken).metadata.labels[NAME]).toBe('shop_photos');
  });

  test('carries on past a refused list and a refused patch, and stays inside `namespaces`', async () => {
    const { cluster, dependents, bucket, child } = setUp({
      kinds: [CONFIG_MAP, SECRET],
      namespaces: ['apps'],
    });
    const owner = bucket();
    cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'apps' } });
    child(owner, 'refused');
    cluster.create(secret('outside', { labels: child(owner, 'freed').metadata.labels }));
    cluster.inject({ kind: 'ConfigMap', answer: 403 });
    cluster.inject({ name: 'refused', answer: 403 });
    expect(await dependents.unmarkAll()).toMatchObject({
      unmarked: [{ name: 'freed' }],
      errors: [fault('FORBIDDEN', 'configmaps'), fault('FORBIDDEN', 'apps/refused')],
    });
  });

  test('starts no patch after an abort, and reports it once', async () => {
    const { cluster, dependents, bucket, litter, sent } = setUp();
    litter(bucket(), 100);
    const controller = new AbortController();
    cluster.inject({ verb: 'patch', before: () => controller.abort() });
    expect((await dependents.unmarkAll({ signal: controller.signal })).errors).toEqual([fault('ABORTED')]);
    expect(sent('patch')).toHaveLength(1);
  });

  test('makes no request when an option is misspelt', async () => {
    const { cluster, dependents } = setUp();
    expect((await dependents.unmarkAll({ dryrun: true })).errors).toEqual([fault('INVALID_OPTION')]);
    expect(cluster.requests).toEqual([]);
  });
});
