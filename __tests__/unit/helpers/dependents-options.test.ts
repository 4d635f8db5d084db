import { createDependents } from 'kube-finalizers';
import { BUCKET, changed, CONFIG_MAP, context, fault, KEY, SECRET, setUp } from './dependents-support';

const retain = (owner) => owner.spec?.policy === 'Retain';
const retained = (owner) => ({ ...owner, spec: { policy: 'Retain' } });
const draft = (metadata = {}) => ({ ...SECRET, metadata: { namespace: 'apps', name: 'a', ...metadata } });

describe('retain', () => {
  test('the handler unmarks children, a terminating one too, and leaves their other metadata', async () => {
    const { cluster, dependents, bucket, child, sent } = setUp({ retain });
    const owner = bucket();
    const plain = child(owner, 'a', SECRET, { labels: { app: 'shop' } });
    const going = child(owner, 'b', CONFIG_MAP, { finalizers: [KEY] });
    cluster.delete(going);
    expect(await dependents.finalize(retained(owner), context)).toBeUndefined();
    expect(cluster.get(plain).metadata.labels).toEqual({ app: 'shop' });
    expect(JSON.stringify([cluster.get(plain), cluster.get(going)])).not.toContain('kube-finalizers/');
    expect(sent('delete')).toEqual([]);
  });

  test('mark returns the child unmarked, so a sweep after a forced key keeps it', async () => {
    const { cluster, dependents, bucket, child } = setUp({ retain });
    const owner = bucket();
    const secret = cluster.update(dependents.mark(retained(owner), child(owner, 'a')));
    cluster.delete(owner);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({
      deleted: [],
      unclaimed: [],
      spared: [],
      errors: [],
    });
    expect(cluster.get(secret)).toEqual(secret);
  });

  test("mark does not take another owner's mark off", () => {
    const { dependents, bucket, child } = setUp({ retain });
    expect(() => dependents.mark(retained(bucket()), child(bucket('other'), 'a'))).toThrow(
      fault('INVALID_MARK'),
    );
  });

  test("a child that is handed over before the unmarking keeps its new owner's mark", async () => {
    const { cluster, dependents, bucket, child } = setUp({ retain });
    const [owner, next] = [bucket(), bucket('next')];
    const secret = child(owner, 'a');
    cluster.inject({
      verb: 'patch',
      times: 1,
      before: () => cluster.update(dependents.mark(next, dependents.unmark(secret))),
    });
    expect(await dependents.finalize(retained(owner), context)).toBeUndefined();
    expect(dependents.ownerOf(cluster.get(secret)).name).toBe('next');
  });

  test('a refused unmarking fails the handler', async () => {
    const { cluster, dependents, bucket, child } = setUp({ retain });
    const owner = bucket();
    child(owner, 'a');
    cluster.inject({ verb: 'patch', answer: 403 });
    await expect(dependents.finalize(retained(owner), context)).rejects.toEqual(
      fault('FORBIDDEN', '"patch"'),
    );
  });

  test.each([
    ['throws', (owner) => owner.spec.policy === 'Retain', 'threw: TypeError'],
    ['returns nothing', () => undefined, 'gave undefined'],
    ['returns a field', (owner) => owner.metadata.name, 'gave a string'],
    ['is async', async () => Promise.reject(new Error('late')), 'not async'],
  ])('nothing is written when it %s', async (_, bad, text) => {
    const { cluster, bucket, child } = setUp();
    const owner = bucket();
    const secret = child(owner, 'a');
    const dependents = createDependents({
      client: cluster.client,
      owner: BUCKET,
      kinds: [SECRET],
      retain: bad,
    });
    const failure = fault('RETAIN_FAILED', text);
    expect(() => dependents.mark(owner, secret)).toThrow(failure);
    await expect(dependents.finalize(owner, context)).rejects.toEqual(failure);
    expect(await dependents.prune(owner, [])).toEqual({ deleted: [], errors: [failure] });
    expect(cluster.get(secret)).toEqual(secret);
  });
});

test("what `retain` throws is only in the error's cause", async () => {
  const { dependents, bucket } = setUp({ retain: () => JSON.parse('s3cret') });
  const err = await dependents.finalize(bucket(), context).catch((thrown) => thrown);
  expect(err.message).not.toContain('s3cret');
  expect(err.cause.message).toContain('s3cret');
});

describe('unmark', () => {
  test.each([[{}], [{ labels: { a: 'b' }, annotations: { c: 'd' } }]])(
    'undoes mark on a copy, given %j',
    (metadata) => {
      const { dependents, bucket } = setUp();
      const marked = dependents.mark(bucket(), draft(metadata));
      expect(dependents.unmark(marked)).toStrictEqual(draft(metadata));
      expect(dependents.ownerOf(marked)).toBeDefined();
    },
  );

  test('refuses what is no object', () => {
    expect(() => setUp().dependents.unmark(undefined)).toThrow(fault('INVALID_OBJECT'));
  });
});

describe('ownerOf', () => {
  const { cluster, dependents, bucket, child } = setUp();
  const owner = bucket();
  const configMap = child(owner, 'a', CONFIG_MAP);
  const volumes = createDependents({
    client: cluster.client,
    owner: { ...BUCKET, kind: 'Volume' },
    kinds: [SECRET],
  });

  test('names the owner, also for a list item without a kind', () => {
    const expected = { namespace: 'shop', name: 'photos', uid: owner.metadata.uid };
    expect(dependents.ownerOf(configMap)).toStrictEqual(expected);
    expect(dependents.ownerOf({ metadata: configMap.metadata })).toStrictEqual(expected);
  });

  test.each([
    ['an unmarked object', draft()],
    ['a copy', changed(configMap, { name: 'b' })],
    ['a damaged mark', changed(configMap, { annotations: {} })],
    ["another kind of owner's child", volumes.mark({ metadata: owner.metadata }, draft())],
    ['no object', null],
  ])('is undefined for %s', (_, given) => {
    expect(dependents.ownerOf(given)).toBeUndefined();
  });
});

describe('the child label', () => {
  test('a copy may be marked for another owner, and is then its child', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const other = bucket('other');
    const copy = cluster.create(dependents.mark(other, changed(child(bucket(), 'a'), { name: 'b' })));
    await dependents.finalize(other, context);
    expect(cluster.get(copy)).toBeUndefined();
  });

  test('does not stay on a template that leaves its name to the server', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const nameless = dependents.mark(owner, changed(child(owner, 'a'), { name: undefined }));
    cluster.create(changed(nameless, { name: 'generated' }));
    await dependents.finalize(owner, context);
    expect(cluster.list(SECRET)).toEqual([]);
  });

  test('a damaged one keeps the child and fails the handler', async () => {
    const { cluster, dependents, bucket, child } = setUp();
    const owner = bucket();
    const secret = child(owner, 'a');
    secret.metadata.labels['kube-finalizers/child'] = 'edited';
    cluster.update(secret);
    await expect(dependents.finalize(owner, context)).rejects.toEqual(
      fault('INVALID_MARK', 'kube-finalizers/child'),
    );
    expect(cluster.list(SECRET)).toHaveLength(1);
  });
});

describe('namespaces', () => {
  test('mark refuses a child outside them', () => {
    const { dependents, bucket } = setUp({ namespaces: ['shop'] });
    expect(() => dependents.mark(bucket(), draft())).toThrow(fault('INVALID_OBJECT', '`namespaces`'));
  });

  test('each is listed once, and nothing is listed cluster-wide', async () => {
    const { dependents, bucket, sent } = setUp({ kinds: [SECRET], namespaces: ['apps', 'shop', 'apps'] });
    await dependents.finalize(bucket(), context);
    expect(sent('list').map(({ namespace }) => namespace)).toEqual(['apps', 'shop']);
  });
});

describe('an optional kind', () => {
  test.each([403, 503])('still fails the handler on a %s', async (answer) => {
    const { cluster, dependents, bucket } = setUp({ kinds: [{ ...SECRET, optional: true }] });
    const owner = bucket();
    const heal = cluster.inject({ kind: 'Secret', answer });
    await expect(dependents.finalize(owner, context)).rejects.toThrow(String(answer));
    heal();
    cluster.inject({ kind: 'Secret', answer: 404 });
    expect(await dependents.finalize(owner, context)).toBeUndefined();
  });
});
