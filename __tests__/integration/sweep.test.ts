import { createDependents } from 'kube-finalizers';
import { unique } from '../support/admin';
import { admin, describeReal, proxiedClient } from '../support/real';
import { until } from '../support/until';
import {
  CLUSTER_ROLE,
  codesOf,
  CONFIG_MAP,
  draft,
  isDelete,
  isLive,
  ownBucketKind,
  refOf,
  SECRET,
  store,
} from './dependents-support';

const BUCKET = ownBucketKind();
const HOLD = 'rival.example.com/hold';
const NOTHING = { deleted: [], unclaimed: [], spared: [], errors: [] };
/** With a limit, each missing owner is looked up once more, for the count. */
const UNCOUNTED = { minAgeMs: 0, maxDeletes: Infinity };
const isLookup = ({ path }) => path.includes('/buckets/');

describeReal('sweep', () => {
  let home, away;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });

  /** One owner with one Secret. */
  async function setUp({ kind = BUCKET, kinds = [SECRET], namespace = home, metadata, ...rest } = {}) {
    const { client, proxy } = await proxiedClient(rest);
    const dependents = createDependents({ client, owner: kind, kinds });
    const owner = await admin.create(draft(kind, namespace, metadata));
    const secret = await store(dependents.mark(owner, draft(SECRET, away)));
    const recreate = () => admin.create(draft(kind, namespace, { name: owner.metadata.name }));
    const claim = async (next) =>
      void (await admin.patch(secret, { metadata: dependents.mark(next, await admin.get(secret)).metadata }));
    return { client, proxy, dependents, owner, secret, recreate, claim };
  }

  test('deletes the children of an owner that was deleted while the operator was down, with one lookup', async () => {
    const { proxy, dependents, owner, secret } = await setUp({ kinds: [SECRET, CLUSTER_ROLE] });
    const role = await store(dependents.mark(owner, draft(CLUSTER_ROLE)));
    await admin.delete(owner);
    const result = await dependents.sweep(UNCOUNTED);
    expect(result).toEqual({ ...NOTHING, deleted: expect.arrayContaining([refOf(secret), refOf(role)]) });
    expect([await admin.get(secret), await admin.get(role)]).toEqual([undefined, undefined]);
    expect(proxy.requests.filter(isLookup)).toHaveLength(1);
    for (const { headers } of proxy.requests) expect(headers.accept).toContain('as=PartialObjectMetadata');
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
  });

  test('a dry run lists the orphan and only reads', async () => {
    const { proxy, dependents, owner, secret } = await setUp();
    await admin.delete(owner);
    expect(await dependents.sweep({ dryRun: true })).toEqual({ ...NOTHING, deleted: [refOf(secret)] });
    expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  });

  test('keeps the child of a live owner, and of a terminating one', async () => {
    const { dependents, owner, secret } = await setUp({ metadata: { finalizers: [HOLD] } });
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    await admin.delete(owner);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect(await isLive(secret)).toBe(true);
  });

  test("never touches unmarked objects, or the children of another group's kind of the same name", async () => {
    const { client, dependents } = await setUp();
    const other = createDependents({ client, owner: ownBucketKind(), kinds: [SECRET] });
    const absent = { metadata: { namespace: home, name: 'absent', uid: unique() } };
    const kept = [await store(draft(SECRET, away)), await store(other.mark(absent, draft(SECRET, away)))];
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    for (const object of kept) expect(await isLive(object)).toBe(true);
  });

  test('lists the child of a re-created owner as unclaimed until it is marked again', async () => {
    const { dependents, owner, secret, recreate, claim } = await setUp();
    await admin.delete(owner);
    const next = await recreate();
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, unclaimed: [refOf(secret)] });
    await claim(next);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect(await isLive(secret)).toBe(true);
  });

  test('a child that is claimed after its owner was found missing survives', async () => {
    const { proxy, dependents, owner, secret, recreate, claim } = await setUp();
    await admin.delete(owner);
    proxy.once(isDelete, async () => claim(await recreate()));
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect(proxy.requests.filter(isDelete)).toMatchObject([{ status: 409 }]);
    expect(await isLive(secret)).toBe(true);
  });

  test('an owner that comes back while the last kind is listed keeps its children', async () => {
    const { proxy, dependents, owner, secret, recreate } = await setUp({ kinds: [SECRET, CONFIG_MAP] });
    await admin.delete(owner);
    proxy.once(
      ({ path }) => path.includes('/configmaps?'),
      async () => void (await recreate()),
    );
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, unclaimed: [refOf(secret)] });
  });

  test('an orphan that is only edited after the list is deleted, on a new lookup', async () => {
    const { proxy, dependents, owner, secret } = await setUp();
    await admin.delete(owner);
    proxy.once(isDelete, async () => void (await admin.patch(secret, { stringData: { a: 'b' } })));
    expect(await dependents.sweep(UNCOUNTED)).toEqual({ ...NOTHING, deleted: [refOf(secret)] });
    expect(proxy.requests.filter(isLookup)).toHaveLength(2);
  });

  test('an orphan that is already terminating is not deleted again', async () => {
    const { proxy, dependents, owner, secret } = await setUp();
    await admin.setKeys(secret, [HOLD]);
    await admin.delete(owner);
    expect((await dependents.sweep({ minAgeMs: 0 })).deleted).toEqual([refOf(secret)]);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect(proxy.requests.filter(isDelete)).toHaveLength(1);
  });

  test("deletes the child once the owner's whole namespace is gone", async () => {
    const kind = { apiVersion: 'v1', kind: 'PodTemplate' };
    const { client } = await proxiedClient();
    const dependents = createDependents({ client, owner: kind, kinds: [SECRET] });
    const namespace = await admin.namespace();
    const template = { spec: { containers: [{ name: 'a', image: 'a' }] } };
    const owner = await admin.create(draft(kind, namespace, {}, { template }));
    const secret = await store(dependents.mark(owner, draft(SECRET, away)));
    await admin.delete(owner);
    await admin.forceNamespace(namespace);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, deleted: [refOf(secret)] });
  });

  test('keeps the child of an owner that is stranded in a namespace removed by force', async () => {
    const namespace = await admin.namespace();
    const { dependents, secret } = await setUp({ namespace, metadata: { finalizers: [HOLD] } });
    await admin.forceNamespace(namespace);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect(await isLive(secret)).toBe(true);
  });

  test.each([
    ['a 403', { status: 403 }, 'FORBIDDEN'],
    ['a 500', { status: 500 }, 'SERVER_ERROR'],
    ['a plain 404', { status: 404, body: '404 page not found' }, 'UNKNOWN_KIND'],
    [
      'a 404 about something else',
      { status: 404, body: { kind: 'Status', details: { name: 'x' } } },
      'UNKNOWN_KIND',
    ],
    ['an empty 200', { status: 200, body: {} }, 'BAD_REPLY'],
    ['a dropped connection', 'reset', 'UNREACHABLE'],
    ['a time-out', 'stall', 'TIMEOUT'],
  ])('%s from the lookup is an error, never an orphan', async (_, action, code) => {
    const options = action === 'stall' ? { timeoutMs: 5_000 } : undefined;
    const { proxy, dependents, owner, secret } = await setUp({ options });
    await admin.delete(owner);
    proxy.intercept = (request) => (isLookup(request) ? action : undefined);
    expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({ ...NOTHING, errors: [{ code }] });
    expect(await isLive(secret)).toBe(true);
  });

  test("deletes nothing when the owner's CRD is gone, whether or not the client remembers it", async () => {
    const kind = ownBucketKind();
    const crd = await admin.installCrd(kind);
    const { dependents, owner, secret } = await setUp({ kind });
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    const path = await admin.pathOf(owner);
    await admin.delete(crd);
    await until(async () => typeof (await admin.request('GET', path)).body === 'string');
    for (let run = 0; run < 2; run++)
      expect(codesOf(await dependents.sweep({ minAgeMs: 0 }))).toEqual(['UNKNOWN_KIND']);
    expect(await isLive(secret)).toBe(true);
  });

  test('an annotation that was edited to name a missing owner is an error, never an orphan', async () => {
    const { dependents, owner, secret } = await setUp();
    const edited = secret.metadata.annotations['kube-finalizers/owner'].replace(
      owner.metadata.name,
      'absent',
    );
    await admin.patch(secret, { metadata: { annotations: { 'kube-finalizers/owner': edited } } });
    expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({
      ...NOTHING,
      errors: [{ code: 'INVALID_MARK' }],
    });
    expect(await isLive(secret)).toBe(true);
  });

  test('a mark that leaves out the namespace of a namespaced owner is an error, never an orphan', async () => {
    const { dependents, owner } = await setUp();
    const { name, uid } = owner.metadata;
    const secret = await store(dependents.mark({ metadata: { name, uid } }, draft(SECRET, away)));
    expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({
      ...NOTHING,
      errors: [{ code: 'INVALID_OBJECT' }],
    });
    expect(await isLive(secret)).toBe(true);
  });

  test('carries on past a kind that is not served and a delete that is refused', async () => {
    const { proxy, dependents, owner, secret } = await setUp({ kinds: [ownBucketKind(), SECRET] });
    const refused = await store(dependents.mark(owner, draft(SECRET, away)));
    await admin.delete(owner);
    proxy.intercept = ({ path }) => (path.endsWith(refused.metadata.name) ? { status: 403 } : undefined);
    const result = await dependents.sweep({ minAgeMs: 0 });
    expect([result.deleted, codesOf(result)]).toEqual([[refOf(secret)], ['UNKNOWN_KIND', 'FORBIDDEN']]);
  });
});
