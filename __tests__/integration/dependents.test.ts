import { createDependents, createFinalizers } from 'kube-finalizers';
import { unique } from '../support/admin';
import { admin, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import {
  CLUSTER_ROLE,
  CONFIG_MAP,
  documentedRules,
  draft,
  isDelete,
  isLive,
  ownBucketKind,
  SECRET,
  store,
  withoutVerb,
} from './dependents-support';

const KEY = 'test.example.com/dependents';
const HOLD = 'rival.example.com/hold';
const BUCKET = ownBucketKind();

describeReal('dependents.finalize', () => {
  let home, away;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });

  async function setUp({ kinds = [SECRET], kind = BUCKET, user, metadata } = {}) {
    const { client, proxy } = await proxiedClient({ user });
    const dependents = createDependents({ client, owner: kind, kinds });
    const finalizers = createFinalizers({ client, events: 'off', paced: false, onError() {} });
    finalizers.register(KEY, dependents);
    const namespace = kind === CLUSTER_ROLE ? undefined : home;
    const owner = await store(draft(kind, namespace, { finalizers: [KEY], ...metadata }));
    const child = (childKind = SECRET, ...rest) =>
      store(dependents.mark(owner, draft(childKind, childKind === CLUSTER_ROLE ? undefined : away, ...rest)));
    const finish = async () => finalizers.finalize(await admin.delete(owner));
    return { proxy, dependents, finalizers, owner, child, finish };
  }

  test('deletes a Secret in another namespace and a cluster-scoped child, and frees the owner, in one call', async () => {
    const { owner, child, finish } = await setUp({ kinds: [SECRET, CLUSTER_ROLE] });
    const children = [await child(), await child(CLUSTER_ROLE, { name: unique('system:Odd name?') })];
    expect(await finish()).toMatchObject({ removed: [KEY], requeue: false });
    for (const object of [owner, ...children]) expect(await admin.get(object)).toBeUndefined();
  });

  test.each([
    ['253 characters', BUCKET, () => unique().padEnd(253, 'a')],
    ['colons, spaces and other scripts', CLUSTER_ROLE, () => unique('system:Ünï côde,=!')],
  ])('the server stores and selects the mark of an owner whose name has %s', async (_, kind, name) => {
    const { child, finish } = await setUp({ kind, metadata: { name: name() } });
    const secret = await child();
    expect((await finish()).removed).toEqual([KEY]);
    expect(await admin.get(secret)).toBeUndefined();
  });

  test("keeps unmarked objects, another owner's children and an earlier namesake's", async () => {
    const { dependents, owner, finish } = await setUp();
    const earlier = { ...owner, metadata: { ...owner.metadata, uid: unique() } };
    const kept = [
      await store(draft(SECRET, away)),
      await store(dependents.mark(await store(draft(BUCKET, home)), draft(SECRET, away))),
      await store(dependents.mark(earlier, draft(SECRET, away))),
    ];
    expect((await finish()).removed).toEqual([KEY]);
    for (const object of kept) expect(await admin.get(object)).toEqual(object);
  });

  test('waits for a child with a finalizer, names it, deletes it once and never fetches its data', async () => {
    const { proxy, finalizers, child, finish } = await setUp();
    const held = await child(SECRET, { finalizers: [HOLD] }, { stringData: { a: 'x'.repeat(200_000) } });
    const first = await finish();
    const message = `dependents left: Secret ${away}/${held.metadata.name}`;
    expect(first.err).toBeUndefined();
    expect(first.pending).toEqual([{ key: KEY, reason: 'waiting', message }]);
    expect((await finalizers.finalize(first.object)).state).toBe('finalizing');
    expect(proxy.requests.filter(isDelete)).toHaveLength(1);
    expect(Math.max(...proxy.requests.map(({ replyBytes }) => replyBytes))).toBeLessThan(10_000);
    await admin.setKeys(held, []);
    expect((await finalizers.finalize(first.object)).removed).toEqual([KEY]);
  });

  test('a child that is handed over between the list and the delete survives', async () => {
    const { proxy, dependents, child, finish } = await setUp();
    const secret = await child();
    const { labels, annotations } = dependents.mark(await store(draft(BUCKET, home)), {}).metadata;
    proxy.once(isDelete, async () => void (await admin.patch(secret, { metadata: { labels, annotations } })));
    expect((await finish()).removed).toEqual([KEY]);
    expect(await isLive(secret)).toBe(true);
  });

  test("an object that takes a child's name between the list and the delete survives", async () => {
    const { proxy, child, finish } = await setUp();
    const secret = await child();
    proxy.once(isDelete, async () => {
      await admin.delete(secret);
      await admin.create(draft(SECRET, away, { name: secret.metadata.name }));
    });
    expect((await finish()).removed).toEqual([KEY]);
    expect(await isLive(secret)).toBe(true);
  });

  test('a child that is only edited between the list and the delete still goes in that call', async () => {
    const { proxy, child, finish } = await setUp();
    const secret = await child();
    proxy.once(isDelete, async () => void (await admin.patch(secret, { stringData: { a: 'b' } })));
    expect((await finish()).removed).toEqual([KEY]);
    expect(await admin.get(secret)).toBeUndefined();
  });

  test('a kind that is not served keeps the key, and the other kinds are still cleared', async () => {
    const { child, finish } = await setUp({ kinds: [ownBucketKind(), SECRET] });
    const secret = await child();
    const result = await finish();
    expect(result.pending).toMatchObject([
      { reason: 'failed', message: expect.stringContaining('does not serve') },
    ]);
    expect(result.err.errors[0].cause.code).toBe('UNKNOWN_KIND');
    expect(await admin.get(secret)).toBeUndefined();
  });

  test('a malformed mark keeps that child and the key, and the other children go', async () => {
    const { child, finish } = await setUp();
    const [bad, good] = [await child(), await child()];
    await admin.patch(bad, { metadata: { annotations: null } });
    expect((await finish()).err.errors[0].cause.code).toBe('INVALID_MARK');
    expect([await isLive(bad), await isLive(good)]).toEqual([true, false]);
  });

  test('deletes nothing once its signal has aborted', async () => {
    const { proxy, dependents, owner, child } = await setUp();
    await child();
    const controller = new AbortController();
    proxy.once(
      () => true,
      () => controller.abort(),
    );
    await expect(dependents.finalize(owner, { signal: controller.signal })).rejects.toMatchObject({
      code: 'ABORTED',
    });
    expect(proxy.requests.filter(isDelete)).toEqual([]);
  });

  describe('under orphan propagation', () => {
    // A built-in owner: the garbage collector takes up to 30 s to notice a new CRD.
    async function orphaned() {
      const setup = await setUp({ kind: CONFIG_MAP });
      const secret = await setup.child();
      const deleted = await admin.delete(setup.owner, { propagationPolicy: 'Orphan' });
      expect(deleted.metadata.finalizers).toEqual([KEY, 'orphan']);
      return { ...setup, secret, deleted };
    }

    test('the garbage collector erases the choice without waiting for our key, and the child is deleted', async () => {
      const { finalizers, owner, secret, deleted } = await orphaned();
      await until(async () => !(await admin.keys(owner)).includes('orphan'));
      expect(JSON.stringify(await admin.get(owner))).not.toMatch(/orphan/i);
      expect((await finalizers.finalize(deleted)).removed).toEqual([KEY]);
      expect(await admin.get(secret)).toBeUndefined();
    });

    test('the outcome is the same when the handler wins the race and sees the choice', async () => {
      const { dependents, secret, deleted } = await orphaned();
      expect(await dependents.finalize(deleted, { signal: new AbortController().signal })).toBeUndefined();
      expect(await admin.get(secret)).toBeUndefined();
    });

    test('a child that was unmarked is kept', async () => {
      const { finalizers, secret, deleted } = await orphaned();
      await admin.patch(secret, { metadata: { labels: null, annotations: null } });
      expect((await finalizers.finalize(deleted)).removed).toEqual([KEY]);
      expect(await isLive(secret)).toBe(true);
    });
  });

  describe("the manual's RBAC", () => {
    const rules = () => documentedRules('bucket-dependents', BUCKET);

    test('is enough for the handler and the sweep', async () => {
      const user = { token: await admin.tokenWith(rules()) };
      const { dependents, owner, child, finish } = await setUp({ user });
      await child();
      expect((await finish()).removed).toEqual([KEY]);
      const late = await store(dependents.mark(owner, draft(SECRET, away)));
      const sweeper = realClient({ user: { token: await admin.tokenWith(withoutVerb(rules(), 'patch')) } });
      const swept = await createDependents({ client: sweeper, owner: BUCKET, kinds: [SECRET] }).sweep({
        minAgeMs: 0,
      });
      expect(swept).toMatchObject({ deleted: [{ uid: late.metadata.uid }], errors: [] });
    });

    test.each(['get', 'update', 'list', 'delete'])('needs %s, and the error says so', async (verb) => {
      const user = { token: await admin.tokenWith(withoutVerb(rules(), verb)) };
      const { owner, child, finish } = await setUp({ user });
      await child();
      expect((await finish()).err.message).toContain(`Grant the verb "${verb}"`);
      expect(await admin.keys(owner)).toEqual([KEY]);
    });
  });
});
