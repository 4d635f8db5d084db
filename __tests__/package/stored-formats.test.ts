// What one version stores on objects, the other reads: after an upgrade from each release, and after a rollback.
import path from 'node:path';
import { draft, ownBucketKind, refOf, SECRET, store } from '../integration/dependents-support';
import { INSTALL_TIMEOUT_MS, run } from '../support/installed';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { admin, afterTest, describeReal, kubeconfigPath } from '../support/real';
import { ROOT } from '../support/snippets';
import { until } from '../support/until';
import { buildRelease, VERSIONS } from './release';

const BUCKET = ownBucketKind();
const RIVAL = 'rival.example.com/hold';
const NOTHING = { deleted: [], unclaimed: [], errors: [] };
const HOLD = 'db.example.com/in-use';
const [CHILDREN, CREDENTIALS] = ['db.example.com/children', 'db.example.com/credentials'];
/** Release 0.1.0 has neither holds nor catching up. */
const WITH_HOLDS = VERSIONS.filter((version) => version !== '0.1.0');

/** An upgrade and a rollback. */
const bothWays = (version) => [
  [version, 'today'],
  ['today', version],
];

describeReal('stored formats', () => {
  const folders = { today: ROOT };
  beforeAll(async () => {
    await admin.installCrd(BUCKET);
    for (const version of VERSIONS) folders[version] = await buildRelease(version);
  }, INSTALL_TIMEOUT_MS);

  function load(version, config?) {
    const library = jest.requireActual(path.join(folders[version], 'dist'));
    const client = library.connect(loadKubeConfig(admin.kubeconfig(config)));
    afterTest(() => client.close());
    /** Registered, so that today's marks name a key, and swept at once, as the releases do. */
    function dependents(options?) {
      const made = library.createDependents({ client, owner: BUCKET, kinds: [SECRET], ...options });
      library.createFinalizers({ client }).register(CHILDREN, made);
      async function sweep() {
        const { spared = [], ...rest } = await made.sweep(version === 'today' ? { minAgeMs: 0 } : {});
        expect(spared).toEqual([]);
        return rest;
      }
      return { ...made, sweep };
    }
    return { ...library, client, dependents };
  }

  /** One reconcile by a version that has just started. */
  async function finalizeWith({ createFinalizers, client }, key, handler, object) {
    const finalizers = createFinalizers({ client, events: 'off' });
    finalizers.register(key, handler);
    return finalizers.finalize(await admin.get(object));
  }

  function holdsOf(version, config?) {
    const { createHolds, client } = load(version, config);
    return createHolds({ client, owner: BUCKET, kinds: [SECRET], key: HOLD });
  }

  /** An operator whose three keys are failed, waiting and blocked, unless they are named in `done`. */
  function operator(version, done = []) {
    const { createFinalizers, finalizerKey, client } = load(version);
    const options = { client, condition: 'Finalizing', events: 'off', describeError: (err) => err.message };
    const finalizers = createFinalizers({ ...options, ...(version === 'today' && { onError() {} }) });
    const keys = ['dns', 'data', 'last'].map((purpose) => finalizerKey(BUCKET, purpose));
    const unless = (purpose, answer) => () => (done.includes(purpose) ? undefined : answer);
    finalizers.register(keys[0], unless('dns', { err: new Error('DNS is <down>') }));
    finalizers.register(keys[1], unless('data', { requeue: true, message: '3 objects left' }));
    finalizers.register(keys[2], () => {}, { after: [keys[1]] });
    return { keys, reconcile: async (object) => finalizers.finalize(await admin.get(object)) };
  }

  /** An object that this version has left in the middle of its cleanup, with every report stored. */
  async function halfDeleted(version) {
    const { keys, reconcile } = operator(version);
    const bucket = await store(draft(BUCKET, await admin.namespace(), { finalizers: [RIVAL] }));
    await reconcile(bucket);
    await admin.delete(bucket);
    await reconcile(bucket);
    await until(async () => (await admin.get(bucket)).status?.conditions);
    return { keys, bucket: await admin.get(bucket) };
  }

  test.each([
    [BUCKET, undefined],
    [SECRET, 'backup'],
    [{ apiVersion: `${Array(5).fill('g'.repeat(49)).join('.')}/v1`, kind: 'LongGroup' }, 'a.b'],
  ])('finalizerKey is the same for case %#', (resource, purpose) => {
    for (const version of VERSIONS)
      expect(load('today').finalizerKey(resource, purpose)).toBe(
        load(version).finalizerKey(resource, purpose),
      );
  });

  describe.each(VERSIONS.flatMap(bothWays))('from %s to %s', (before, after) => {
    test('a cleanup goes on with the same annotations and condition, and leaves no explanation behind', async () => {
      const { keys, bucket } = await halfDeleted(before);
      expect(Object.keys(bucket.metadata.annotations).sort()).toEqual(
        keys.map((key) => `pending.${key}`).sort(),
      );
      expect(bucket.status.conditions).toMatchObject([
        { type: 'Finalizing', status: 'True', reason: 'CleanupFailed' },
      ]);

      await operator(after).reconcile(bucket);
      expect(await admin.get(bucket)).toEqual(bucket);

      const { reconcile } = operator(after, ['dns', 'data']);
      await until(async () => (await reconcile(bucket)).state === 'finalized');
      await until(async () => (await admin.get(bucket)).status.conditions[0].status === 'False');
      const { metadata, status } = await admin.get(bucket);
      const records = after === 'today' ? { [`catch-up.${keys[1]}`]: `done ${metadata.uid}` } : undefined;
      expect([metadata.finalizers, metadata.annotations]).toEqual([[RIVAL], records]);
      expect(status.conditions).toMatchObject([{ type: 'Finalizing', reason: 'CleanupFinished' }]);
    });

    test('the command shows the stored reasons', async () => {
      const { keys, bucket } = await halfDeleted(before);
      const command = [
        path.join(folders[after], 'dist/cli/main.js'),
        'stuck',
        '-n',
        bucket.metadata.namespace,
      ];
      const output = await run(process.execPath, [...command, '-o', 'json'], {
        env: { KUBECONFIG: kubeconfigPath },
      });
      const { finalizers } = JSON.parse(output).items[0];
      expect(keys.map((key) => finalizers.find((entry) => entry.key === key).reason)).toEqual([
        'failed: DNS is <down>',
        'waiting: 3 objects left',
        expect.stringMatching(/^blocked: /),
      ]);
    });

    test.each([
      ['short', 'photos'],
      ['hashed', 'a'.repeat(200)],
    ])('marks with a %s owner name are kept, claimed, cleaned up and swept', async (_, name) => {
      const [writer, reader] = [load(before).dependents(), load(after).dependents()];
      const namespace = await admin.namespace();
      const first = await admin.create(draft(BUCKET, namespace, { name }));
      const child = () => store(writer.mark(first, draft(SECRET, namespace)));
      const cleaned = await child();
      expect(await reader.sweep()).toEqual(NOTHING);
      expect(await reader.finalize(first)).toBeUndefined();
      expect(await admin.get(cleaned)).toBeUndefined();

      const [claimed, orphan] = [await child(), await child()];
      await admin.delete(first);
      const second = await admin.create(draft(BUCKET, namespace, { name }));
      await admin.patch(claimed, { metadata: reader.mark(second, claimed).metadata });
      expect(await reader.sweep()).toEqual({ ...NOTHING, unclaimed: [refOf(orphan)] });
      // A mark that both versions have written to is still whole for the first.
      expect(await writer.finalize(second)).toBeUndefined();
      await admin.delete(second);
      expect(await reader.sweep()).toEqual({ ...NOTHING, deleted: [refOf(orphan)] });
      expect(await admin.list(SECRET, namespace)).toEqual([]);
    });

    test('a handler that was waiting for a child goes on waiting, and then deletes one that came late', async () => {
      const [writer, reader] = [load(before), load(after)];
      const namespace = await admin.namespace();
      const owner = await store(draft(BUCKET, namespace, { finalizers: [CHILDREN] }));
      const child = (metadata?) => store(writer.dependents().mark(owner, draft(SECRET, namespace, metadata)));
      const reconcile = (by) => finalizeWith(by, CHILDREN, by.dependents(), owner);
      const slow = await child({ finalizers: [RIVAL] });
      await admin.delete(owner);
      const waiting = [
        { key: CHILDREN, reason: 'waiting', message: expect.stringContaining(slow.metadata.name) },
      ];
      expect((await reconcile(writer)).pending).toMatchObject(waiting);
      expect((await reconcile(reader)).pending).toMatchObject(waiting);
      await child();
      await admin.setKeys(slow, []);
      expect((await reconcile(reader)).removed).toEqual([CHILDREN]);
      expect(await admin.list(SECRET, namespace)).toEqual([]);
    });
  });

  describe.each(VERSIONS)('a drop that comes after a backup, and release %s', (version) => {
    const [backup, drop] = ['db.example.com/backup', 'db.example.com/drop'];

    /** `reconcile` is a process that has just started, and whose handler for `unfinished` asks for time. */
    async function deleted() {
      const bucket = await store(draft(BUCKET, await admin.namespace(), { finalizers: [backup, drop] }));
      await admin.delete(bucket);
      const runs = [];
      async function reconcile(by, unfinished?) {
        const { createFinalizers, client } = load(by);
        const finalizers = createFinalizers({ client, events: 'off' });
        const handler = (_, { key }) => (runs.push(key), key === unfinished ? { requeue: true } : undefined);
        finalizers.register(backup, handler);
        finalizers.register(drop, handler, { after: [backup] });
        return finalizers.finalize(await admin.get(bucket));
      }
      return { bucket, reconcile, outcome: async () => ({ runs, left: await admin.get(bucket) }) };
    }

    describe.each(bothWays(version))('from %s to %s', (before, after) => {
      test('a backup that had begun is finished first', async () => {
        const { reconcile, outcome } = await deleted();
        await reconcile(before, backup);
        await reconcile(after);
        expect(await outcome()).toEqual({ runs: [backup, backup, drop], left: undefined });
      });

      test('a drop that had begun goes on, with no wait and no second backup', async () => {
        const { reconcile, outcome } = await deleted();
        await reconcile(before, drop);
        await reconcile(after);
        expect(await outcome()).toEqual({ runs: [backup, drop, drop], left: undefined });
      });
    });

    test('a deletion that the release left between the two waits, until a person skips the backup', async () => {
      const { bucket, reconcile, outcome } = await deleted();
      await reconcile(version, drop);
      // As if the release had stopped before it reported on the drop.
      await admin.patch(bucket, { metadata: { annotations: { [`pending.${drop}`]: null } } });
      expect((await reconcile('today')).pending).toMatchObject([
        { key: drop, reason: 'blocked', message: expect.stringContaining(`--key ${backup}`) },
      ]);
      expect((await outcome()).runs).toEqual([backup, drop]);

      const { namespace, name } = bucket.metadata;
      const target = [`${BUCKET.kind}.${BUCKET.apiVersion.split('/')[0]}/${name}`, '-n', namespace];
      const command = [path.join(ROOT, 'dist/cli/main.js'), 'remove', ...target, '--key', backup, '--yes'];
      await run(process.execPath, command, { env: { KUBECONFIG: kubeconfigPath } });
      await reconcile('today');
      expect(await outcome()).toEqual({ runs: [backup, drop, drop], left: undefined });
    });
  });

  test.each(VERSIONS)("release %s does not take a mark's key and cluster for damage", async (version) => {
    const { fakeCluster } = jest.requireActual(path.join(ROOT, 'dist/testing'));
    const [today, released] = [
      load('today').dependents({ ownerClient: fakeCluster().client }),
      load(version).dependents(),
    ];
    const namespace = await admin.namespace();
    const owner = await admin.create(draft(BUCKET, namespace));
    const child = () => store(today.mark(owner, draft(SECRET, namespace)));
    const { labels } = (await child()).metadata;
    expect(Object.keys(labels)).toEqual(
      expect.arrayContaining(['kube-finalizers/key', 'kube-finalizers/owner-cluster']),
    );
    expect(await released.sweep()).toEqual(NOTHING);
    expect(await released.finalize(owner)).toBeUndefined();
    expect(await admin.list(SECRET, namespace)).toEqual([]);
    const orphan = await child();
    await admin.delete(owner);
    expect(await released.sweep()).toEqual({ ...NOTHING, deleted: [refOf(orphan)] });
  });

  describe.each(WITH_HOLDS.flatMap(bothWays))('from %s to %s', (before, after) => {
    test('holds are kept unchanged, shared, moved, released and swept', async () => {
      const [writer, reader, namespace] = [holdsOf(before), holdsOf(after), await admin.namespace()];
      const [a, b, first, second] = await Promise.all(
        [SECRET, SECRET, BUCKET, BUCKET].map((kind) => store(draft(kind, namespace))),
      );
      const hold = async (holds, owner, { metadata }) =>
        holds.hold(await admin.get(owner), [{ ...SECRET, name: metadata.name }]);
      await hold(writer, first, a);
      const stored = [await admin.get(first), await admin.get(a)];
      await hold(reader, first, a);
      expect(await reader.sweep()).toEqual({ released: [], errors: [] });
      expect([await admin.get(first), await admin.get(a)]).toEqual(stored);

      await hold(reader, second, a);
      await hold(reader, first, b);
      await admin.delete(a);
      expect([await admin.keys(a), await admin.keys(b)]).toEqual([[HOLD], [HOLD]]);
      await writer.finalize(await admin.get(second));
      expect(await admin.get(a)).toBeUndefined();
      await admin.delete(first);
      expect(await writer.sweep()).toEqual({ released: [refOf(b)], errors: [] });
      expect((await admin.get(b)).metadata.annotations).toBeUndefined();
    });

    test('a release that was cut short is finished, and the Secret that was deleted goes only then', async () => {
      const namespace = await admin.namespace();
      const secret = await store(draft(SECRET, namespace));
      const owner = await store(draft(BUCKET, namespace, { finalizers: [CREDENTIALS] }));
      await holdsOf(before).hold(owner, [{ ...SECRET, name: secret.metadata.name }]);
      await Promise.all([secret, owner].map((object) => admin.delete(object)));
      expect(await holdsOf(after).sweep()).toEqual({ released: [], errors: [] });

      const proxy = await startProxy(admin);
      afterTest(() => proxy.close());
      proxy.intercept = ({ path: url }) => (url.includes('/secrets/') ? { status: 403 } : undefined);
      const cutShort = holdsOf(before, { cluster: proxy.cluster }).finalize(await admin.get(owner));
      await expect(cutShort).rejects.toMatchObject({ code: 'FORBIDDEN' });
      const { annotations } = (await admin.get(owner)).metadata;
      expect(JSON.parse(annotations[`needs.${HOLD}`])).toMatchObject({
        needs: [],
        dropped: [{ kind: 'Secret' }],
      });
      expect(await admin.keys(secret)).toEqual([HOLD]);

      await finalizeWith(load(after), CREDENTIALS, holdsOf(after), owner);
      expect([await admin.get(secret), await admin.get(owner)]).toEqual([undefined, undefined]);
    });

    test('a key that is being caught up runs once, in its place', async () => {
      const [drop, backup] = ['db.example.com/drop', 'db.example.com/backup'];
      const bucket = await store(draft(BUCKET, await admin.namespace(), { finalizers: [drop] }));
      await admin.delete(bucket);
      const runs = [];
      async function reconcile(version, unfinished) {
        const { createFinalizers, client } = load(version);
        const finalizers = createFinalizers({ client, events: 'off' });
        const handler = (_, { key }) => (runs.push(key), key === unfinished ? { requeue: true } : undefined);
        finalizers.register(backup, handler, { catchUp: true });
        finalizers.register(drop, handler, { after: [backup] });
        await finalizers.finalize(await admin.get(bucket));
        return (await admin.get(bucket))?.metadata.annotations[`catch-up.${backup}`];
      }
      expect(await reconcile(before, backup)).toBe(`pending ${bucket.metadata.uid}`);
      expect(await reconcile(after, drop)).toBe(`done ${bucket.metadata.uid}`);
      await reconcile(before, undefined);
      expect({ runs, left: await admin.get(bucket) }).toEqual({
        runs: [backup, backup, drop, drop],
        left: undefined,
      });
    });
  });

  test.each(WITH_HOLDS)("release %s reads a hold's record that was rebuilt", async (version) => {
    const namespace = await admin.namespace();
    const [secret, owner] = await Promise.all([SECRET, BUCKET].map((kind) => store(draft(kind, namespace))));
    await holdsOf(version).hold(owner, [{ ...SECRET, name: secret.metadata.name }]);
    const { annotations } = (await admin.get(secret)).metadata;
    await admin.patch(secret, { metadata: { annotations: null, finalizers: null } });
    await holdsOf('today').sweep();
    expect((await admin.get(secret)).metadata.annotations).toEqual(annotations);
    await holdsOf(version).finalize(await admin.get(owner));
    expect(await admin.keys(secret)).toEqual([]);
  });

  test.each(VERSIONS)(
    'marks of %s serve ownerOf, prune and retain, and a rollback keeps the retained child',
    async (version) => {
      const [released, today] = [load(version).dependents(), load('today')];
      const namespace = await admin.namespace();
      const owner = await admin.create(draft(BUCKET, namespace));
      const child = () => store(released.mark(owner, draft(SECRET, namespace)));
      const [old, kept] = [await child(), await child()];
      expect(today.dependents().ownerOf(kept).uid).toBe(owner.metadata.uid);
      expect(await today.dependents().prune(owner, [kept])).toEqual({ deleted: [refOf(old)], errors: [] });
      expect(await today.dependents({ retain: () => true }).finalize(owner)).toBeUndefined();
      await admin.delete(owner);
      expect(await released.sweep()).toEqual(NOTHING);
      expect(await admin.list(SECRET, namespace)).toMatchObject([{ metadata: { uid: kept.metadata.uid } }]);
    },
  );
});
