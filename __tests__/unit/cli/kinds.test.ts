import fc from 'fast-check';
import { deletableKinds, resolveType, typeName } from '../../../lib/cli/kinds';

const served = (apiVersion, kind, shortNames = [], verbs = ['list', 'delete']) => {
  const singular = kind.toLowerCase();
  return { apiVersion, kind, singular, plural: `${singular}s`, shortNames, verbs };
};
const kinds = [
  served('v1', 'Service', ['svc']),
  served('v1', 'ComponentStatus', [], ['list']),
  served('serving.example.com/v1', 'Service', ['bucket']),
  served('a.example.com/v2', 'Bucket', ['bk']),
  served('a.example.com/v1', 'Bucket', ['bk']),
  served('a.example.com/v1', 'Cluster'),
  served('b.example.com/v1', 'Cluster'),
];
const catalog = { kinds, gaps: [] };

it.each([
  ['services', 0],
  ['svc', 0],
  ['service.v1.', 0],
  ['services.serving.example.com', 2],
  ['bucket', 3],
  ['buckets.a.example.com', 3],
  ['bk.a.example.com', 3],
  ['buckets.v1.a.example.com', 4],
  ['cluster.b.example.com', 6],
])('resolves %s in any letter case', (type, index) => {
  const check = (spelt) => expect(resolveType(catalog, spelt)).toBe(kinds[index]);
  fc.assert(fc.property(fc.mixedCase(fc.constant(type)), check), { seed: 5, numRuns: 20 });
});

it('does not guess between two groups', () => {
  expect(() => resolveType(catalog, 'cluster')).toThrow(
    'Write one of: clusters.a.example.com, clusters.b.example.com.',
  );
});

it.each(['', 'buckets.b.example.com', 'buckets.v3.a.example.com', 'constructor'])(
  'knows no type %j',
  (type) => {
    expect(() => resolveType(catalog, type)).toThrow('has no type');
  },
);

it('scans each deletable kind once, and prints a name for it that resolves back', () => {
  const deletable = deletableKinds(catalog);
  expect(deletable).toEqual([0, 2, 3, 5, 6].map((index) => kinds[index]));
  expect(deletable.map((kind) => resolveType(catalog, typeName(kind)))).toEqual(deletable);
});
