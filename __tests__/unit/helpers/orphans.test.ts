import { apiOf } from '../../../lib/cluster/client';
import { repairsOn } from '../../../lib/cluster/repairs';
import { findOrphans } from '../../../lib/helpers/orphans';
import { BUCKET, fault, KEY, setUp } from './dependents-support';

const NOTHING = { orphans: [], unclaimed: [], errors: [] };
const GONE = { tags: { namespace: 'shop', name: 'gone', uid: 'gone' } };
const volumeOf = ({ metadata: { namespace, name, uid } }, tags = {}) => ({
  tags: { namespace, name, uid, ...tags },
});

function audit() {
  const world = setUp();
  const { client } = world.cluster;
  const find = (resources, options = {}) =>
    findOrphans({ client, owner: BUCKET, resources, ownerOf: ({ tags }) => tags, ...options });
  return { ...world, find };
}

test('sorts resources by what became of their owner, with one list and no write', async () => {
  const { cluster, bucket, find } = audit();
  const owners = [
    bucket('live'),
    bucket('ending', { finalizers: [KEY] }),
    bucket('gone'),
    bucket('restored'),
  ];
  owners.slice(1).forEach(cluster.delete);
  bucket('restored');
  bucket('gone', { namespace: 'elsewhere' });
  const volumes = owners.map((owner) => volumeOf(owner));
  const found = await find([...volumes, {}]);
  expect(found).toEqual({ orphans: [volumes[2]], unclaimed: [volumes[3]], errors: [] });
  expect(found.orphans[0]).toBe(volumes[2]);
  expect(cluster.requests).toMatchObject([{ verb: 'list', kind: 'Bucket' }]);
});

test.each([
  [{ name: 'renamed' }],
  [{ name: 'videos' }],
  [{ namespace: 'moved' }],
  [{ namespace: undefined }],
])('a listed uid keeps a resource whose tags say %j', async (tags) => {
  const { bucket, find } = audit();
  bucket('videos');
  expect(await find([volumeOf(bucket(), tags)])).toEqual(NOTHING);
});

test('sees the owners on every page, and judges nothing if a later page fails', async () => {
  const { cluster, bucket, find, sent } = audit();
  const volumes = Array.from({ length: 1100 }, (_, index) => volumeOf(bucket(`b-${index}`)));
  expect(await find([...volumes, GONE])).toEqual({ ...NOTHING, orphans: [GONE] });
  expect(sent('list')).toHaveLength(3);
  cluster.inject({ match: () => sent('list').length === 5, answer: 410 });
  expect(await find([...volumes, GONE])).toEqual({ ...NOTHING, errors: [fault('EXPIRED')] });
});

test.each([
  [403, 'FORBIDDEN'],
  [404, 'UNKNOWN_KIND'],
  [500, 'SERVER_ERROR'],
  ['unreachable', 'UNREACHABLE'],
])('a list that answers %s is an error, never an orphan', async (answer, code) => {
  const { cluster, find } = audit();
  cluster.inject({ answer });
  expect(await find([GONE])).toEqual({ ...NOTHING, errors: [fault(code)] });
});

test('an aborted call judges nothing', async () => {
  const found = await audit().find([GONE], { signal: AbortSignal.abort() });
  expect(found).toEqual({ ...NOTHING, errors: [fault('ABORTED')] });
});

test('a resource that is added to the array during the list is not judged', async () => {
  const { cluster, bucket, find } = audit();
  const volumes = [volumeOf(bucket())];
  cluster.inject({ before: () => volumes.push(GONE) });
  expect(await find(volumes)).toEqual(NOTHING);
});

test.each(['ends', 'begins'])(
  'an owner whose repair %s during the list keeps its resources',
  async (when) => {
    const { cluster, find } = audit();
    const repairs = repairsOn(apiOf(cluster.client));
    const begin = () => repairs.set({}, GONE.tags.uid);
    if (when === 'ends') begin();
    cluster.inject({ times: 1, before: when === 'ends' ? () => repairs.clear() : begin });
    expect(await find([GONE])).toEqual(NOTHING);
    repairs.clear();
    expect((await find([GONE])).orphans).toEqual([GONE]);
  },
);

test.each([
  ['null', () => null, 'other than an object'],
  ['text', () => 's3cret', 'other than an object'],
  ['a list', () => [GONE.tags], 'other than an object'],
  ['a promise', () => Promise.reject(new Error('late')), 'do not make it async'],
  ['no uid', () => ({ ...GONE.tags, uid: undefined }), '`uid`'],
  ['an empty uid', () => ({ ...GONE.tags, uid: '' }), '`uid`'],
  ['a padded uid', () => ({ ...GONE.tags, uid: 'gone\n' }), '`uid`'],
  ['no name', () => ({ ...GONE.tags, name: '' }), '`name`'],
  ['a namespace in the name', () => ({ ...GONE.tags, name: 'shop/s3cret' }), '`name`'],
  ['a number for a namespace', () => ({ ...GONE.tags, namespace: 7 }), '`namespace`'],
  ['an impossible namespace', () => ({ ...GONE.tags, namespace: 'Shop' }), '`namespace`'],
  ['no namespace', () => ({ ...GONE.tags, namespace: '' }), 'Bucket is namespaced'],
  ['a throw', () => JSON.parse('s3cret'), 'threw: SyntaxError'],
])('%s from ownerOf is an error for that resource alone', async (_, answer, text) => {
  const found = await audit().find([GONE, {}], { ownerOf: ({ tags }) => tags ?? answer() });
  expect(found).toEqual({ ...NOTHING, orphans: [GONE], errors: [fault('INVALID_ANSWER', text)] });
  expect(found.errors[0].message).toContain('resources[1]');
  expect(found.errors[0].message).not.toContain('s3cret');
});

test.each([
  [{ client: {} }, '`client`'],
  [{ owner: 'Bucket' }, '`owner`'],
  [{ resources: Promise.resolve([]) }, 'await your list'],
  [{ resources: { items: [] } }, '`resources` must be an array'],
  [{ ownerOf: undefined }, '`ownerOf` must be a function'],
  [{ namespace: 'shop' }, 'unknown option "namespace"'],
])('rejects %j before any request', async (bad, text) => {
  const { cluster, find } = audit();
  await expect(find([GONE], bad)).rejects.toEqual(fault('INVALID_OPTION', text));
  expect(cluster.requests).toEqual([]);
});
