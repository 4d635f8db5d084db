// The exact operations that are sent. The suites in ../behaviour show what each one prevents.
import { changeOps, removeKeys, setKeys, stillHolds, unchanged } from '../../../lib/cluster/patches';
import { A, B, X } from '../../behaviour/world';

const LIST = '/metadata/finalizers';
const holding = (finalizers) => ({ metadata: { resourceVersion: '7', finalizers } });
const test_ = (path, value) => ({ op: 'test', path, value });
const remove = (path) => ({ op: 'remove', path });

test.each([
  [undefined, null],
  [[], null],
  [[X], [X]],
])('setKeys tests the list %j as %j', (held, value) => {
  expect(setKeys(holding(held), [A])).toEqual([test_(LIST, value), { op: 'add', path: LIST, value: [A] }]);
});

test('removeKeys tests and removes each occurrence, highest index first', () => {
  expect(removeKeys(holding([A, X, B]), [A, B])).toEqual([
    test_(`${LIST}/2`, B),
    remove(`${LIST}/2`),
    test_(`${LIST}/0`, A),
    remove(`${LIST}/0`),
  ]);
  expect(removeKeys(holding([X]), [A])).toEqual([]);
});

test('stillHolds and unchanged test what was read, and a copy with no version matches none', () => {
  expect(stillHolds(holding([X, A]), A)).toEqual(test_(`${LIST}/1`, A));
  expect([unchanged(holding([])), unchanged({})]).toEqual(
    ['7', ''].map((value) => test_('/metadata/resourceVersion', value)),
  );
});

test('changeOps touches only what differs, and escapes names', () => {
  const current = { same: [1], gone: 1, deep: { same: 1, old: 1 } };
  expect(changeOps('/status', current, { same: [1], deep: { same: 1, old: 2 }, 'a/~b': {} })).toEqual([
    remove('/status/gone'),
    { op: 'add', path: '/status/deep/old', value: 2 },
    test_('/status/a~1~0b', null),
    { op: 'add', path: '/status/a~1~0b', value: {} },
  ]);
});
