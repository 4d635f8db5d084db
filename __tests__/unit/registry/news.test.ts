// What counts as someone else's change, told from two copies.
import {
  fingerprintOf,
  isNoNewer,
  newsBetween,
  noteOwnStatus,
  versionOf,
} from '../../../lib/registry/pacing/news';
import { A, X } from '../../behaviour/world';

const print = (object) => fingerprintOf(object, new Set([A]));
const news = (before, after, own = new Map()) => newsBetween(print(before), print(after), own);
const copy = (metadata = {}, fields = {}) => ({
  metadata: { generation: 1, ...metadata },
  spec: 1,
  ...fields,
});
const tooDeep = () => {
  const value = {};
  return Object.assign(value, { value });
};

test.each([
  ['more', 'a label', copy({ labels: { a: 'b' } })],
  ['more', "a user's annotation", copy({ annotations: { a: 'b' } })],
  ['more', "another controller's key", copy({ finalizers: [X] })],
  ['more', 'an owner', copy({ ownerReferences: [{ uid: 'u' }] })],
  ['more', 'the deletion', copy({ deletionTimestamp: 'then' })],
  ['more', 'the spec', copy({}, { spec: 2 })],
  ['status', 'the status', copy({}, { status: { n: 1 } })],
  ['none', 'an empty status', copy({}, { status: {} })],
  ['none', 'our own key', copy({ finalizers: [A] })],
  ['none', 'our own explanation', copy({ annotations: { [`pending.${A}`]: 'failed: boom' } })],
  ['none', 'the kind, which a list leaves out', copy({}, { apiVersion: 'v1', kind: 'Widget' })],
])('the news is "%s" for %s', (expected, _name, after) => {
  expect(news(copy(), after)).toBe(expected);
});

test.each([
  ['status', 1, 1],
  ['more', 1, 2],
  ['more', undefined, undefined],
])('a copy of the metadata alone brings "%s" from generation %s to %s', (expected, before, after) => {
  expect(news(copy({ generation: before }), { metadata: { generation: after } })).toBe(expected);
});

test('a spec that cannot be written out is told by its generation', () => {
  const deep = (generation) => copy({ generation }, { spec: tooDeep() });
  expect({ same: news(deep(1), deep(1)), next: news(deep(1), deep(2)) }).toEqual({
    same: 'none',
    next: 'more',
  });
});

test('a status that cannot be written out is no news against itself', () => {
  expect(news({ status: tooDeep() }, { status: tooDeep() })).toBe('none');
});

test('versions compare only if they are whole numbers', () => {
  const at = (resourceVersion) => ({ metadata: { resourceVersion } });
  const versions = [at('7'), at(''), at('x7'), at('1.5'), at('9'.repeat(20)), {}].map(versionOf);
  const noNewer = ['6', '7', '8', 'x'].map((version) => isNoNewer(at(version), print(at('7'))));
  expect({ versions, noNewer }).toEqual({
    versions: [7, NaN, NaN, NaN, NaN, NaN],
    noNewer: [true, true, false, false],
  });
});

describe('our own writes of a status', () => {
  const at = (n, more = {}) => ({ status: { n, ...more } });
  function written(...values) {
    const own = new Map();
    values.slice(1).forEach((n, index) => noteOwnStatus(own, at(values[index]), at(n), ['n']));
    return own;
  }
  const upTo = (last) => Array.from({ length: last + 1 }, (_, n) => n);

  test('are no news, for the last 32', () => {
    const own = written(...upTo(33));
    expect([0, 1, 32].map((n) => news(at(n), at(33), own))).toEqual(['status', 'none', 'none']);
  });

  test('count as recent when they are made again', () => {
    const own = written(...upTo(32), 1, 33);
    expect(news(at(32), at(33), own)).toBe('none');
  });

  test('are not forgotten for a write that changes nothing', () => {
    expect(news(at(0), at(1), written(0, 1, 1))).toBe('none');
  });

  test('do not hide an earlier change when they go round in a circle', () => {
    expect(news(at(9), at(0), written(0, 1, 0))).toBe('status');
  });

  test("do not hide someone else's change that comes in the same reply", () => {
    const [own, after] = [new Map(), at(1, { theirs: 1 })];
    noteOwnStatus(own, at(0), after, ['n']);
    expect(news(at(0), after, own)).toBe('status');
  });
});
