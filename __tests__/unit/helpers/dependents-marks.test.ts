import fc from 'fast-check';
import { createDependents } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { markOf, readMark, withMark } from '../../../lib/helpers/dependents/marks';
import { BUCKET, changed, fault, SECRET } from './dependents-support';

const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
const UID = '0b1f6c1e-5d0a-4c57-9d3e-7a2f8e4b6c90';
const ANNOTATION = 'kube-finalizers/owner';
const owner = { ...BUCKET, metadata: { namespace: 'shop', name: 'photos', uid: UID } };
const child = { ...SECRET, metadata: { namespace: 'apps', name: 'credentials' } };
const { client } = fakeCluster();
const { mark } = createDependents({ client, owner: BUCKET, kinds: [SECRET, BUCKET, NAMESPACE] });

describe('the stored format', () => {
  test('is exactly this for a namespaced owner', () => {
    expect(mark(owner, {}).metadata).toEqual({
      labels: {
        'kube-finalizers/owner-kind': 'Bucket.demo.example.com',
        'kube-finalizers/owner-name': 'shop_photos',
        'kube-finalizers/owner-uid': UID,
      },
      annotations: {
        [ANNOTATION]: `{"v":1,"group":"demo.example.com","kind":"Bucket","namespace":"shop","name":"photos","uid":"${UID}"}`,
      },
    });
  });

  test('is exactly this for a core, cluster-scoped owner whose name is no label value', () => {
    const nodes = createDependents({ client, owner: { apiVersion: 'v1', kind: 'Node' }, kinds: [SECRET] });
    expect(nodes.mark({ metadata: { name: 'system:admin', uid: UID } }, {}).metadata).toEqual({
      labels: {
        'kube-finalizers/owner-kind': 'Node',
        'kube-finalizers/owner-name': 'sha256_259c31ec6667be354fc6d007a452e2d09002bc39',
        'kube-finalizers/owner-uid': UID,
      },
      annotations: { [ANNOTATION]: `{"v":1,"group":"","kind":"Node","name":"system:admin","uid":"${UID}"}` },
    });
  });

  test.each([
    [child, '32f41240f420c0bc.d56f6359d240f69e.631aada47deaf488'],
    [{ metadata: { name: 'credentials' } }, 'any.any.631aada47deaf488'],
    [{ ...SECRET, metadata: { namespace: 'apps' } }, undefined],
  ])('names the child %j as %s', (given, value) => {
    expect(mark(owner, given).metadata.labels['kube-finalizers/child']).toBe(value);
  });

  test("does not depend on the owner's API version, or on its carrying a kind", () => {
    expect(mark({ ...owner, apiVersion: 'demo.example.com/v2' }, child)).toEqual(mark(owner, child));
    expect(mark({ metadata: owner.metadata }, child)).toEqual(mark(owner, child));
  });
});

describe('mark', () => {
  test('returns a copy that keeps what the child had and shares nothing with it', () => {
    const given = { ...changed(child, { labels: { a: 'b' }, annotations: { c: 'd' } }), data: { e: 'f' } };
    const before = JSON.stringify(given);
    const marked = mark(owner, given);
    expect(marked).toMatchObject(given);
    marked.data.e = 'changed';
    expect(JSON.stringify(given)).toBe(before);
  });

  test('is idempotent, repairs lost labels, and claims for a re-created owner', () => {
    const marked = mark(owner, child);
    const next = changed(owner, { uid: 'next' });
    expect(mark(owner, marked)).toEqual(marked);
    expect(mark(owner, changed(marked, { labels: undefined }))).toEqual(marked);
    expect(mark(next, marked)).toEqual(mark(next, child));
  });

  const theirs = mark(changed(owner, { name: 'videos', uid: 'other' }), child);
  test.each([
    ["another owner's child", theirs, 'belongs to Bucket shop/videos'],
    ["a child with only another owner's labels", changed(theirs, { annotations: {} }), 'cannot be read'],
    [
      'a mark from a later release',
      changed(child, { annotations: { [ANNOTATION]: '{"v":2}' } }),
      'cannot be read',
    ],
  ])('refuses %s', (_, given, text) => {
    expect(() => mark(owner, given)).toThrow(fault('INVALID_MARK', text));
  });

  test.each([
    ['swapped arguments', child, owner, 'Pass the owner first'],
    ['an owner from another group', { ...owner, apiVersion: 'other.io/v1' }, child, 'other.io/v1'],
    ['an owner with no uid', changed(owner, { uid: undefined }), child, 'metadata.uid'],
    ['an owner with no name', changed(owner, { name: '' }), child, 'metadata.name'],
    ['no owner', undefined, child, 'The owner is unusable'],
    ['no child', owner, null, 'The child is unusable'],
    ['a child of an unlisted kind', owner, { ...child, kind: 'ConfigMap' }, '`kinds`'],
    ['the owner as its own child', owner, { metadata: owner.metadata }, 'cannot own itself'],
    ["the owner's own manifest", owner, changed(owner, { uid: undefined }), 'cannot own itself'],
    ["the owner's namespace", owner, { ...NAMESPACE, metadata: { name: 'shop' } }, 'its own namespace'],
  ])('refuses %s', (_, first, second, text) => {
    expect(() => mark(first, second)).toThrow(fault('INVALID_OBJECT', text));
  });

  test.each([
    { ...SECRET, metadata: { namespace: 'shop', name: 'photos' } },
    { metadata: { namespace: 'shop', name: 'photos' } },
    { ...BUCKET, metadata: { namespace: 'mirror', name: 'photos' } },
    { ...NAMESPACE, metadata: { name: 'photos' } },
  ])("accepts a child that only shares its owner's name: %j", (given) => {
    expect(mark(owner, given).metadata.labels['kube-finalizers/owner-uid']).toBe(UID);
  });
});

describe('readMark', () => {
  const ref = { ...SECRET, name: 'child', uid: 'the child' };
  const check = (...args) => fc.assert(fc.property(...args), { seed: 4, numRuns: 500 });
  const text = fc.oneof(
    fc.string({ unit: 'grapheme', minLength: 1 }),
    fc.stringMatching(/^[a-z][a-z0-9.-]{55,70}$/),
    fc.stringMatching(/^[a-z][a-zA-Z0-9:._-]{0,252}$/, { size: 'max' }),
    fc.stringMatching(/^[a-z]{1,8}$/),
  );
  const marks = fc
    .record({
      apiVersion: fc.oneof(
        fc.constant('v1'),
        fc.domain().map((group) => `${group}/v1`),
      ),
      kind: fc.stringMatching(/^[A-Z][A-Za-z0-9]{0,62}$/),
      namespace: fc.option(fc.stringMatching(/^[a-z][a-z0-9]{0,62}$/), { nil: undefined }),
      name: text,
      uid: fc.oneof(fc.uuid(), text),
    })
    .map(markOf);
  const annotated = (given, value) => changed(withMark({}, given), { annotations: { [ANNOTATION]: value } });
  const refuses = (object) =>
    expect(() => readMark(object, ref)).toThrow(fault('INVALID_MARK', 'Secret child'));

  test('reads back any owner, whose labels are always legal', () => {
    check(marks, (given) => {
      const marked = withMark({}, given);
      expect(readMark(marked, ref)).toEqual(given);
      for (const value of Object.values(marked.metadata.labels)) {
        expect(value).toMatch(/^([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$/);
        expect(value.length).toBeLessThanOrEqual(63);
      }
    });
  });

  test('refuses an annotation in which any one field was changed or added', () => {
    const fields = fc.constantFrom('v', 'group', 'kind', 'namespace', 'name', 'uid', 'extra');
    check(marks, fields, fc.oneof(text, fc.jsonValue(), fc.constant(undefined)), (given, name, value) => {
      fc.pre(given[name] !== value);
      refuses(annotated(given, JSON.stringify({ ...given, [name]: value })));
    });
  });

  test('refuses a mark in which any one label was changed or removed', () => {
    check(marks, fc.constantFrom('kind', 'name', 'uid'), fc.option(text), (given, part, value) => {
      const marked = withMark({}, given);
      fc.pre(marked.metadata.labels[`kube-finalizers/owner-${part}`] !== value);
      marked.metadata.labels[`kube-finalizers/owner-${part}`] = value ?? undefined;
      refuses(marked);
    });
  });

  test('refuses any other text, and a mark that was cut short', () => {
    check(marks, fc.oneof(fc.string(), fc.json()), fc.nat(), (given, junk, length) => {
      const whole = JSON.stringify(given);
      refuses(annotated(given, junk));
      refuses(annotated(given, whole.slice(0, length % whole.length)));
    });
  });

  test('refuses an object that is marked as its own child', () => {
    refuses(withMark({}, markOf(ref)));
  });
});
