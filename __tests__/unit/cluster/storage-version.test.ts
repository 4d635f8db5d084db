import { applyPatch } from '../../../lib/cluster/apply-patch';
import { translate } from '../../../lib/cluster/storage-version';

const PATH = '/metadata/annotations/record';
const SWAP = [
  { op: 'test', path: PATH, value: 'old' },
  { op: 'add', path: PATH, value: 'new' },
];
const copy = (resourceVersion, annotations) => ({ metadata: { resourceVersion, annotations } });
const [seen, stored] = [copy('1', { record: 'old', shown: 'x' }), copy('1', { record: 'old', hidden: 'y' })];

test('a patch that is translated for the storage version makes the same change, and only to that copy', () => {
  const ops = translate(SWAP, seen, stored);
  expect(applyPatch(stored, ops)).toEqual(copy('1', { record: 'new', hidden: 'y' }));
  expect(applyPatch(copy('2', { record: 'theirs' }), ops)).toBeUndefined();
});

test('a patch that has lost a real race is not translated', () => {
  expect(translate(SWAP, copy('1', { record: 'theirs' }), stored)).toBeUndefined();
  expect(translate(SWAP, seen, copy('2', { record: 'theirs' }))).toBeUndefined();
});
