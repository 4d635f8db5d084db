// Dependents with no options, and the manual's examples as they are printed.
import { createDependents, createFinalizers } from 'kube-finalizers';
import { admin, describeReal, realClient } from '../support/real';
import { until } from '../support/until';
import { draft, isLive, ownBucketKind, refOf, SECRET, store } from './dependents-support';
import { runSnippet } from './example-operator-support';

const [A, B, BACKUP] = ['a', 'b', 'backup'].map((team) => `${team}.example.com/key`);
const BUCKET = ownBucketKind();
const NOTHING = { deleted: [], unclaimed: [], spared: [], errors: [] };
const PAGE = 'docs/dependents.md';

describeReal('dependents with no options', () => {
  let home, away, client, finalizers;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });
  beforeEach(() => {
    client = realClient();
    finalizers = createFinalizers({ client, events: 'off' });
  });

  function team(key, keyOptions?, options?) {
    const dependents = createDependents({ client, owner: BUCKET, kinds: [SECRET], ...options });
    finalizers.register(key, dependents, keyOptions);
    return dependents;
  }
  const newOwner = async (metadata?, rest?) =>
    (await finalizers.finalize(await store(draft(BUCKET, home, metadata, rest)))).object;
  const reconcile = async (owner) => finalizers.finalize(await admin.get(owner));
  async function force(owner) {
    await admin.setKeys(owner, []);
    await admin.delete(owner);
  }

  test("two teams' prunes and handlers each see only their own Secrets", async () => {
    let backedUp = false;
    const long = `${'b'.repeat(60)}.example.com/key`;
    const [a, b] = [team(A), team(long, { after: [BACKUP] })];
    finalizers.register(BACKUP, () => ({ requeue: !backedUp, requeueAfterMs: backedUp ? undefined : 1 }));
    const owner = await newOwner();
    const child = (of) => store(of.mark(owner, draft(SECRET, away)));
    const [ofA, old, ofB] = [await child(a), await child(a), await child(b)];
    expect(await a.prune(owner, [ofA])).toEqual({ deleted: [refOf(old)], errors: [] });
    expect(await b.prune(owner, [ofB])).toEqual({ deleted: [], errors: [] });

    await admin.delete(owner);
    expect((await reconcile(owner)).removed).toEqual([A]);
    expect({ a: await isLive(ofA), b: await isLive(ofB) }).toEqual({ a: false, b: true });
    backedUp = true;
    await until(async () => (await reconcile(owner)).removed.includes(long));
    expect(await admin.get(ofB)).toBeUndefined();
  });

  test('a sweep during a restore spares a child that came before its owner, which a dry run shows', async () => {
    const dependents = team(A);
    const absent = { metadata: { namespace: home, name: 'absent', uid: 'earlier' } };
    const creationTimestamp = '2020-01-01T00:00:00Z';
    const child = await store(dependents.mark(absent, draft(SECRET, away, { creationTimestamp })));
    expect(await dependents.sweep()).toEqual({ ...NOTHING, spared: [refOf(child)] });
    expect(await dependents.sweep({ dryRun: true })).toEqual({ ...NOTHING, deleted: [refOf(child)] });
    expect(await isLive(child)).toBe(true);
  });

  test('a restored owner that retains, and is deleted before it claims its child, keeps it', async () => {
    const dependents = team(A, {}, { retain: ({ spec }) => spec?.retain === true });
    const [first, other] = [await newOwner(), await newOwner()];
    const [child, others] = await Promise.all(
      [first, other].map((owner) => store(dependents.mark(owner, draft(SECRET, away)))),
    );
    await force(first);
    const { name, finalizers: keys } = first.metadata;
    const restored = await store(draft(BUCKET, home, { name, finalizers: keys }, { spec: { retain: true } }));
    expect((await finalizers.finalize(await admin.delete(restored))).removed).toEqual([A]);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    expect((await admin.get(child)).metadata.labels).toBeUndefined();
    expect(await admin.get(others)).toEqual(others);
  });

  test.each(['login-', `${'a'.repeat(70)}-`])(
    'a copy of a child that had only the generateName %s is not deleted with it',
    async (generateName) => {
      const dependents = team(A);
      const owner = await newOwner();
      const manifest = draft(SECRET, away, { name: undefined, generateName });
      const [child, byServer] = [await store(dependents.mark(owner, manifest)), await store(manifest)];
      const { name, labels, annotations } = child.metadata;
      expect(name.slice(0, -5)).toBe(byServer.metadata.name.slice(0, -5));
      expect(dependents.mark(owner, manifest).metadata.name).not.toBe(name);
      const copy = await store(draft(SECRET, away, { generateName, labels, annotations }));
      await finalizers.finalize(await admin.delete(owner));
      expect({ child: await isLive(child), copy: await isLive(copy) }).toEqual({ child: false, copy: true });
    },
  );

  describe("the manual's", () => {
    const run = async (text, names = {}) =>
      (await runSnippet(PAGE, text, client, { finalizers, DATABASE: BUCKET, ...names })).exports;

    test("first example gives owners with like names a Secret each, and deletes only the one's", async () => {
      await admin.namespace('database-logins');
      const { reconcile: apply } = await run('prune', { store });
      const owners = [
        await store(draft(BUCKET, home, { name: 'a-b' })),
        await store(draft(BUCKET, await admin.namespace(`${home}-a`), { name: 'b' })),
        await store(draft(BUCKET, away, { name: 'a-b' })),
      ];
      for (const owner of owners) expect((await apply(owner))?.err).toBeUndefined();
      await apply(await admin.delete(owners[0]));
      const left = await admin.list(SECRET, 'database-logins');
      expect(left.map(({ metadata }) => metadata.labels['kube-finalizers/owner-uid']).sort()).toEqual(
        owners
          .slice(1)
          .map(({ metadata }) => metadata.uid)
          .sort(),
      );
    });

    test('recipe keeps a controller until it has finalized its own custom resources', async () => {
      const TOPIC = { apiVersion: 'queue.example.com/v1', kind: 'Topic' };
      await admin.installCrd(TOPIC);
      const { topics, controller } = await run('TOPIC');
      const owner = await newOwner();
      const labels = { app: 'topics' };
      const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'none' }] } };
      const spec = { replicas: 0, selector: { matchLabels: labels }, template };
      const topic = await store(topics.mark(owner, draft(TOPIC, away, { finalizers: [B] })));
      const deployment = await store(
        controller.mark(owner, draft({ apiVersion: 'apps/v1', kind: 'Deployment' }, away, {}, { spec })),
      );

      await admin.delete(owner);
      expect((await reconcile(owner)).pending).toMatchObject([{ reason: 'waiting' }, { reason: 'blocked' }]);
      expect({ topic: await isLive(topic), controller: await isLive(deployment) }).toEqual({
        topic: false,
        controller: true,
      });
      await admin.setKeys(topic, []);
      await until(async () => (await reconcile(owner)).state === 'finalized');
      expect(await admin.get(deployment)).toBeUndefined();
    });
  });
});
