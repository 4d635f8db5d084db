import { addFinalizer, finalizerKey, hasFinalizer, isTerminating, removeFinalizer } from 'kube-finalizers';
import { A, B } from '../../behaviour/world';

const frozen = (finalizers) =>
  Object.freeze({ spec: 1, metadata: Object.freeze({ name: 'n', finalizers: Object.freeze(finalizers) }) });

test('addFinalizer appends once, on a copy', () => {
  expect(addFinalizer(frozen([B]), A)).toEqual(frozen([B, A]));
  expect(addFinalizer(frozen([A, B]), A)).toEqual(frozen([A, B]));
  expect(addFinalizer({}, A)).toEqual({ metadata: { finalizers: [A] } });
});

test('removeFinalizer removes every occurrence, on a copy', () => {
  expect(removeFinalizer(frozen([A, B, A]), A)).toEqual(frozen([B]));
  expect(removeFinalizer({}, A)).toEqual({});
});

test('hasFinalizer matches whole keys', () => {
  expect([frozen([A]), frozen([`${A}s`]), frozen(null), {}].map((object) => hasFinalizer(object, A))).toEqual(
    [true, false, false, false],
  );
});

test('isTerminating takes a string or a Date', () => {
  const stamps = ['2026-01-01T00:00:00Z', new Date(0), undefined, null];
  expect(stamps.map((deletionTimestamp) => isTerminating({ metadata: { deletionTimestamp } }))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(isTerminating({})).toBe(false);
});

describe('finalizerKey', () => {
  // These are stored on users' objects, and must never change.
  test.each([
    ['demo.example.com/v1', 'Bucket', undefined, 'bucket.demo.example.com/finalizer'],
    ['demo.example.com/v2beta1', 'Bucket', undefined, 'bucket.demo.example.com/finalizer'],
    ['v1', 'Secret', 'backup', 'secret.core/backup'],
    ['apps/v1', 'StatefulSet', 'Drain', 'statefulset.apps/Drain'],
    [`${'g'.repeat(250)}.io/v1`, 'Bucket', undefined, `bucket.${'g'.repeat(193)}.f5a2fdae21204198/finalizer`],
  ])('%.30s %s %s', (apiVersion, kind, purpose, key) => {
    expect(finalizerKey({ apiVersion, kind }, purpose)).toBe(key);
  });

  test('names what is wrong with its arguments', () => {
    expect(() => finalizerKey({ apiVersion: 'v1', kind: 'Secret' }, 'a b')).toThrow('its name must be');
    expect(() => finalizerKey({ kind: 'Secret' })).toThrow("`resource.apiVersion` must be like 'v1'");
  });
});
