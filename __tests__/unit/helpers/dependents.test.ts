import { createDependents, createFinalizers, releaseKeys, whileInUse } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { gate, until } from '../../support/until';
import { BUCKET, CONFIG_MAP, context, fault, KEY, SECRET, setUp } from './dependents-support';

afterEach(() => jest.restoreAllMocks());

describe('createDependents', () => {
  test.each([
    [{ client: {} }, '`client`'],
    [{ owner: 'Bucket' }, '`owner`'],
    [{ kinds: [] }, 'at least one'],
    [{ kinds: [BUCKET, { ...BUCKET, apiVersion: 'demo.example.com/v2' }] }, 'each kind once'],
    [{ namespace: 'shop' }, 'unknown option "namespace"'],
    [{ namespaces: [] }, '`namespaces` must be a list of at least one'],
    [{ namespaces: 'shop' }, '`namespaces` must be a list'],
    [{ namespaces: ['shop', ''] }, '`namespaces.1`'],
    [{ namespaces: ['*'] }, '`namespaces.0`'],
    [{ retain: true }, '`retain` must be a function'],
    [{ kinds: [{ ...SECRET, optional: 'yes' }] }, '`kinds.0.optional`'],
  ])('refuses %j', (bad, text) => {
    const options = { client: fakeCluster().client, owner: BUCKET, kinds: [SECRET], ...bad };
    expect(() => createDependents(options)).toThrow(fault('INVALID_OPTION', text));
  });
});

describe('dependents.finalize', () => {
  test.each([
    ['unbound', ({ finalize }) => finalize],
    ['as an object', (dependents) => dependents],
  ])('works when registered %s', async (_, pick) => {
    const { cluster, dependents, bucket, child } = setUp();
    const finalizers = createFinalizers({ client: cluster.client });
    finalizers.register(KEY, pick(dependents));
    const owner = bucket('photos', { finalizers: [KEY] });
    const secret = child(owner, 'a');
    cluster.delete(owner);
    await finalizers.finalize(cluster.get(owner));
    expect([cluster.get(owner), cluster.get(secret)]).toEqual([undefined, undefined]);
  });

  test('names the first few children that are left, and counts the rest', async () => {
    const { dependents, bucket, child } = setUp();
    const owner = bucket();
    for (const name of 'edcba') child(owner, name, SECRET, { finalizers: [KEY] });
    expect(await dependents.finalize(owner, context)).toEqual({
      requeue: true,
      message: 'dependents left: Secret apps/a, Secret apps/b, Secret apps/c and 2 more',
    });
  });

  test('waits, after a few tries, for a child that changes before every delete', async () => {
    const { dependents, bucket, child, sent, keepChanging } = setUp();
    const owner = bucket();
    keepChanging(child(owner, 'a'));
    expect(await dependents.finalize(owner, context)).toMatchObject({ requeue: true });
    expect(sent('delete')).toHaveLength(3);
  });

  test('a kind that hangs does not hold the others back, and an abort ends the call as a failure', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const configMap = child(owner, 'a', CONFIG_MAP);
    cluster.inject({ kind: 'Secret', before: gate });
    const controller = new AbortController();
    const call = dependents.finalize(owner, { signal: controller.signal });
    await until(() => !cluster.get(configMap));
    controller.abort();
    await expect(call).rejects.toEqual(fault('ABORTED'));
  });

  test('starts no delete after an abort', async () => {
    const { cluster, dependents, bucket, litter, sent } = setUp();
    const owner = bucket();
    litter(owner, 100);
    const controller = new AbortController();
    cluster.inject({ verb: 'delete', before: () => controller.abort() });
    await expect(dependents.finalize(owner, { signal: controller.signal })).rejects.toEqual(fault('ABORTED'));
    expect(sent('delete')).toHaveLength(1);
  });

  test('reports every fault', async () => {
    const { cluster, dependents, bucket } = setUp();
    cluster.inject({ verb: 'list', answer: 403 });
    await expect(dependents.finalize(bucket(), context)).rejects.toMatchObject({
      message: expect.stringMatching(/^2 faults\. Could not list secrets/),
      errors: [fault('FORBIDDEN', 'secrets'), fault('FORBIDDEN', 'configmaps')],
    });
  });

  test("keeps a child whose mark has the owner's uid under another name", async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const secret = child({ metadata: { ...owner.metadata, name: 'videos' } }, 'a');
    await expect(dependents.finalize(owner, context)).rejects.toEqual(fault('INVALID_MARK'));
    expect(cluster.get(secret)).toEqual(secret);
  });

  test('fails for an owner of another kind, instead of finding no children', async () => {
    const { dependents, bucket } = setUp();
    await expect(dependents.finalize({ ...bucket(), kind: 'Volume' }, context)).rejects.toEqual(
      fault('INVALID_OBJECT'),
    );
  });
});

describe('sweep', () => {
  test.each([[{ dryrun: true }], [{ dryRun: 'yes' }], [{ signal: 1 }], [true], [null]])(
    'makes no request when given %j',
    async (options) => {
      const { cluster, dependents } = setUp();
      expect((await dependents.sweep(options)).errors).toEqual([fault('INVALID_OPTION')]);
      expect(cluster.requests).toEqual([]);
    },
  );

  test('starts no delete after an abort, and reports it once', async () => {
    const { cluster, dependents, bucket, litter, sent } = setUp();
    const owner = bucket();
    litter(owner, 100);
    cluster.delete(owner);
    const controller = new AbortController();
    cluster.inject({ verb: 'delete', before: () => controller.abort() });
    const options = { minAgeMs: 0, maxDeletes: 100, signal: controller.signal };
    expect((await dependents.sweep(options)).errors).toEqual([fault('ABORTED')]);
    expect(sent('delete')).toHaveLength(1);
  });

  test('resolves with errors on a closed client', async () => {
    const { cluster, dependents } = setUp();
    cluster.client.close();
    expect((await dependents.sweep({ minAgeMs: 0 })).errors).toEqual([fault('CLOSED'), fault('CLOSED')]);
  });

  test('looks each owner up once, however long the sweep takes and however its children are scattered', async () => {
    const { cluster, dependents, bucket, child, sent } = setUp();
    let now = 0;
    jest.spyOn(performance, 'now').mockImplementation(() => now);
    cluster.inject({ verb: 'delete', before: () => (now += 100) });
    for (let index = 0; index < 300; index++) {
      const owner = bucket(`owner-${index}`);
      for (const kind of [SECRET, CONFIG_MAP]) child(owner, `child-${index}`, kind);
      cluster.delete(owner);
    }
    expect((await dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity })).deleted).toHaveLength(600);
    expect(sent('get')).toHaveLength(300);
  });

  test('stops believing "missing" after 10 s, so a returned owner keeps the rest of its children', async () => {
    const { cluster, dependents, bucket, litter } = setUp();
    const owner = bucket();
    litter(owner, 100);
    cluster.delete(owner);
    let now = 0;
    jest.spyOn(performance, 'now').mockImplementation(() => now);
    cluster.inject({ verb: 'delete', times: 1, before: () => ((now = 10_000), bucket()) });
    const { deleted, unclaimed } = await dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity });
    expect(deleted.length).toBeLessThanOrEqual(16);
    expect(unclaimed).toHaveLength(100 - deleted.length);
  });

  test('has at most 16 requests in flight', async () => {
    const { cluster, dependents, bucket, litter } = setUp();
    const owner = bucket();
    litter(owner, 100);
    cluster.delete(owner);
    let [flying, most] = [0, 0];
    cluster.inject({
      async before() {
        most = Math.max(most, ++flying);
        await new Promise(setImmediate);
        flying--;
      },
    });
    await dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity });
    expect(most).toBe(16);
  });

  test('reports an orphan that changes before every delete, and reports nothing twice', async () => {
    const { cluster, dependents, bucket, child, keepChanging } = setUp();
    const [gone, replaced] = [bucket('gone'), bucket('replaced')];
    keepChanging(child(gone, 'restless'));
    child(replaced, 'unclaimed');
    const bad = child(gone, 'bad');
    cluster.update({ ...bad, metadata: { ...bad.metadata, annotations: {} } });
    [gone, replaced].forEach(cluster.delete);
    bucket('replaced');
    expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({
      deleted: [],
      unclaimed: [{ name: 'unclaimed' }],
      errors: [fault('INVALID_MARK', 'apps/bad'), fault('CONFLICT', 'apps/restless')],
    });
  });

  test('does not list as deleted a child that someone else deleted first', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const secret = child(owner, 'a');
    cluster.delete(owner);
    cluster.inject({ verb: 'delete', before: () => cluster.delete(secret) });
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({
      deleted: [],
      unclaimed: [],
      spared: [],
      errors: [],
    });
  });

  test('keeps a child whose mark gives a namespace to a cluster-scoped owner', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    bucket('other', { namespace: undefined });
    const secret = child({ metadata: { namespace: 'shop', name: 'absent', uid: 'absent' } }, 'a');
    expect((await dependents.sweep({ minAgeMs: 0 })).errors).toEqual([fault('INVALID_MARK', 'scope')]);
    expect(cluster.get(secret)).toEqual(secret);
  });

  test('keeps a child whose mark has the same kind label but splits it differently', async () => {
    const { cluster, dependents, child } = setUp();
    const secret = child({ metadata: { namespace: 'shop', name: 'absent', uid: 'absent' } }, 'a');
    const { annotations } = secret.metadata;
    const mark = {
      ...JSON.parse(annotations['kube-finalizers/owner']),
      kind: 'Bucket.demo',
      group: 'example.com',
    };
    annotations['kube-finalizers/owner'] = JSON.stringify(mark);
    cluster.update(secret);
    expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({
      deleted: [],
      errors: [fault('INVALID_MARK')],
    });
  });
});

describe('whileInUse', () => {
  const object = { metadata: { uid: 'self' } };
  const user = (name) => ({ kind: 'Backup', metadata: { namespace: 'shop', name, uid: name } });
  const answer = (found) => whileInUse(async () => found)(object, context);

  test('passes the object and the context on, and is done when there are no users', async () => {
    const findUsers = jest.fn(async () => []);
    expect(await whileInUse(findUsers)(object, context)).toBeUndefined();
    expect(findUsers).toHaveBeenCalledWith(object, context);
  });

  test('names the same first few users, whatever their order', async () => {
    expect(await answer([...'dbeac'].map(user))).toEqual({
      requeue: true,
      message: 'in use by Backup shop/a, Backup shop/b, Backup shop/c and 2 more',
    });
  });

  test('does not count the object itself, but counts a user with no uid or name', async () => {
    expect(await answer([user('self')])).toBeUndefined();
    expect(await whileInUse(() => [{}])({}, context)).toEqual({
      requeue: true,
      message: 'in use by (unnamed)',
    });
  });

  test.each([[undefined], [null], [''], [{ items: [] }], [[undefined]]])(
    'fails when findUsers gives %j',
    async (found) => {
      await expect(answer(found)).rejects.toEqual(fault('INVALID_ANSWER', 'Return a list'));
    },
  );

  test('does not show a text that findUsers gives', async () => {
    await expect(answer('s3cret')).rejects.toEqual(fault('INVALID_ANSWER', 'gave a string.'));
  });

  test('fails when findUsers does', async () => {
    await expect(whileInUse(() => Promise.reject(new Error('down')))(object, context)).rejects.toThrow(
      'down',
    );
  });

  test('refuses anything but a function', () => {
    expect(() => whileInUse([])).toThrow(fault('INVALID_HANDLER'));
  });
});

describe('releaseKeys', () => {
  test.each([
    [{ keys: [] }, 'INVALID_OPTION'],
    [{ keys: KEY }, 'INVALID_OPTION'],
    [{ namespace: '' }, 'INVALID_OPTION'],
    [{ namespace: null }, 'INVALID_OPTION'],
    [{ namespaces: ['shop'] }, 'INVALID_OPTION'],
    [{ dryrun: true }, 'INVALID_OPTION'],
    [{ keys: ['storage.example.com/*'] }, 'INVALID_KEY'],
    [{ keys: [KEY, 'foregroundDeletion'] }, 'INVALID_KEY'],
    [{ keys: ['kubernetes.io/pvc-protection'] }, 'INVALID_KEY'],
    [{ keys: ['customresourcecleanup.apiextensions.k8s.io'] }, 'INVALID_KEY'],
  ])('rejects %j before any request', async (bad, code) => {
    const { client, requests } = fakeCluster();
    await expect(releaseKeys({ client, resource: BUCKET, keys: [KEY], ...bad })).rejects.toEqual(fault(code));
    expect(requests).toEqual([]);
  });

  test("releases an add-on's key under a Kubernetes domain, on every page", async () => {
    const { cluster, bucket } = setUp();
    const keys = ['snapshot.storage.kubernetes.io/volumesnapshot-bound-protection'];
    for (let index = 0; index < 1100; index++) cluster.delete(bucket(`b-${index}`, { finalizers: keys }));
    expect((await releaseKeys({ client: cluster.client, resource: BUCKET, keys })).released).toHaveLength(
      1100,
    );
    expect(cluster.list(BUCKET)).toEqual([]);
  });
});
