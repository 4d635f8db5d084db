// Several `createDependents` for one owner, told apart by the keys that they are registered under.
import { createDependents, createFinalizers, withFinalizer } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { BUCKET, changed, fault, SECRET } from './dependents-support';

const [A, B, OLD] = ['a', 'b', 'old'].map((team) => `${team}.example.com/dependents`);
const LABEL = 'kube-finalizers/key';

let cluster, finalizers, a, b;
const team = () => createDependents({ client: cluster.client, owner: BUCKET, kinds: [SECRET] });
const bucket = (...keys) =>
  cluster.create({ ...BUCKET, metadata: { namespace: 'shop', name: 'photos', finalizers: keys } });
const draft = (name) => ({ ...SECRET, metadata: { namespace: 'apps', name } });
const child = (of, owner, name) => cluster.create(of.mark(owner, draft(name)));
const left = () => cluster.list(SECRET).map(({ metadata }) => metadata.name);
const labelBy = (of, owner) => of.mark(owner, draft('x')).metadata.labels[LABEL];

/** A team as an earlier release of the operator had it, in a process of its own. */
function earlier(key) {
  const dependents = team();
  createFinalizers().register(key, dependents);
  return dependents;
}

async function finish(owner) {
  cluster.delete(owner);
  expect((await finalizers.finalize(cluster.get(owner))).err).toBeUndefined();
}

beforeEach(() => {
  cluster = fakeCluster();
  finalizers = createFinalizers({ client: cluster.client });
  [a, b] = [team(), team()];
});

describe("a mark's key", () => {
  test.each([
    ['the object', () => finalizers.register(A, a)],
    ['its finalize', () => finalizers.register(A, a.finalize)],
    ['a copy of it', () => finalizers.register(A, { ...a })],
    ['the object, detached', () => createFinalizers().register(A, a)],
    ['a cleanup', () => withFinalizer({ client: cluster.client, key: A, cleanup: a.finalize, apply() {} })],
  ])('is learnt when register gets %s', (_, register) => {
    const owner = bucket();
    expect(labelBy(a, owner)).toBeUndefined();
    register();
    expect(labelBy(a, owner)).toBe('a.example.com_dependents');
  });

  test('is not learnt from a register that throws', () => {
    finalizers.register(A, () => {});
    expect(() => finalizers.register(A, a)).toThrow(fault('DUPLICATE_KEY'));
    expect(labelBy(a, bucket())).toBeUndefined();
  });

  test('is whichever of two the owner holds', () => {
    finalizers.register(A, a);
    finalizers.register(B, a);
    expect(labelBy(a, bucket(B))).toBe('b.example.com_dependents');
  });

  test('is replaced by a later mark, and goes with unmark and unmarkAll', async () => {
    finalizers.register(A, a);
    const owner = bucket(A);
    const secret = child(a, owner, 'a');
    expect(b.mark(owner, secret).metadata.labels[LABEL]).toBeUndefined();
    expect(b.unmark(secret).metadata.labels).toBeUndefined();
    await b.unmarkAll();
    expect(cluster.get(secret).metadata.labels).toBeUndefined();
  });
});

describe('prune', () => {
  test("leaves another team's child, with no read of the owner, until the owner lacks that key", async () => {
    finalizers.register(A, a);
    const owner = bucket(A, B);
    child(earlier(B), owner, 'b');
    expect(await a.prune(owner, [])).toEqual({ deleted: [], errors: [] });
    expect(cluster.requests.map(({ verb }) => verb)).toEqual(['list']);
    await a.prune(cluster.update(changed(owner, { finalizers: [A] })), []);
    expect(left()).toEqual([]);
  });

  test('leaves a child whose key the owner got after this copy was read', async () => {
    finalizers.register(A, a);
    const stale = bucket(A);
    child(earlier(B), cluster.update(changed(stale, { finalizers: [A, B] })), 'b');
    child(a, stale, 'a');
    expect((await a.prune(stale, [])).errors).toEqual([]);
    expect(left()).toEqual(['b']);
  });

  test('deletes a child whose mark has no key', async () => {
    const owner = bucket(A, B);
    child(a, owner, 'early');
    finalizers.register(A, a);
    await a.prune(owner, []);
    expect(left()).toEqual([]);
  });

  test("leaves another team's child that is still marked with that team's former name", async () => {
    finalizers.register(A, a);
    finalizers.register(B, b, { formerly: [OLD] });
    const owner = bucket(A, B);
    child(earlier(OLD), owner, 'b');
    await a.prune(owner, []);
    expect(left()).toEqual(['b']);
    await b.prune(owner, []);
    expect(left()).toEqual([]);
  });

  test('leaves a child of a key that was split in two, which the handlers then delete', async () => {
    const [first, second] = [finalizers, createFinalizers({ client: cluster.client })];
    first.register(A, a, { formerly: [OLD] });
    second.register(B, b, { formerly: [OLD] });
    const owner = bucket(A, B);
    child(earlier(OLD), owner, 'either');
    await Promise.all([a.prune(owner, []), b.prune(owner, [])]);
    expect(left()).toEqual(['either']);
    await finish(owner);
    expect(left()).toEqual([]);
  });
});

describe('the handler', () => {
  test('deletes the children of its former name, while the owner still holds that', async () => {
    finalizers.register(A, a, { formerly: [OLD] });
    const owner = bucket(OLD);
    child(earlier(OLD), owner, 'a');
    await finish(owner);
    expect(left()).toEqual([]);
  });

  test('deletes the children of a key that the owner no longer holds', async () => {
    finalizers.register(A, a);
    const owner = bucket(A);
    child(earlier(OLD), owner, 'old');
    await finish(owner);
    expect(left()).toEqual([]);
  });

  test("deletes its own key's children and no other's, behind a function that wraps it", async () => {
    finalizers.register(A, (owner, context) => a.finalize(owner, context));
    const owner = bucket(A, B);
    child(earlier(A), owner, 'a');
    child(earlier(B), owner, 'b');
    await finish(owner);
    expect(left()).toEqual(['b']);
  });
});

test('a sweep deletes the orphans of any key', async () => {
  finalizers.register(A, a);
  const owner = bucket();
  child(earlier(B), owner, 'b');
  cluster.delete(owner);
  await a.sweep({ minAgeMs: 0 });
  expect(left()).toEqual([]);
});
