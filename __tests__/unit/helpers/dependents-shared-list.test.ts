import { apiOf } from '../../../lib/cluster/client';
import { gate, until } from '../../support/until';
import { addCache, changed, context, fault, SECRET, setUp } from './dependents-support';

function crowd(count) {
  const world = setUp({ kinds: [SECRET] });
  const owners = Array.from({ length: count }, (_, index) => world.bucket(`owner-${index}`));
  const children = owners.map((owner, index) => world.child(owner, `child-${index}`));
  const finalize = (owner, signal = context.signal) => world.dependents.finalize(owner, { signal });
  return { ...world, owners, children, finalize };
}

test('250 cleanups at once share a few lists, and leave the children of an owner that did not ask', async () => {
  const { cluster, owners, children, finalize, sent } = crowd(251);
  const answers = await Promise.all(owners.slice(1).map((owner) => finalize(owner)));
  expect(new Set(answers)).toEqual(new Set([undefined]));
  expect(cluster.list(SECRET)).toEqual([children[0]]);
  expect(sent('list').length).toBeLessThan(20);
});

test('a call does not trust a list that began before it asked', async () => {
  const { cluster, dependents, bucket, child } = setUp({ kinds: [SECRET] });
  const owner = bucket();
  const { transport } = apiOf(cluster.client);
  const send = transport.send.bind(transport);
  let second;
  // The server has answered "none", and the answer is on its way.
  jest.spyOn(transport, 'send').mockImplementationOnce(async (request) => {
    const reply = await send(request);
    child(owner, 'late');
    second = dependents.prune(owner, []);
    return reply;
  });
  await dependents.prune(owner, []);
  expect((await second).deleted).toHaveLength(1);
  expect(cluster.list(SECRET)).toEqual([]);
});

test('a malformed mark fails only its own owner', async () => {
  const { cluster, dependents, owners, children, sent } = crowd(3);
  cluster.update(changed(children[2], { annotations: {} }));
  const results = await Promise.all(owners.map((owner) => dependents.prune(owner, children)));
  expect(results.map(({ errors }) => errors)).toEqual([[], [], [fault('INVALID_MARK')]]);
  expect(sent('list')).toHaveLength(2);
});

test('a failed list fails every owner that shared it', async () => {
  const { cluster, owners, finalize } = crowd(4);
  cluster.inject({ verb: 'list', answer: 403 });
  const results = await Promise.allSettled(owners.map((owner) => finalize(owner)));
  expect(results.map(({ reason }) => reason?.code)).toEqual(owners.map(() => 'FORBIDDEN'));
});

test("one caller's abort does not fail another that shares its list", async () => {
  const { cluster, dependents, owners, children, sent } = crowd(3);
  const controller = new AbortController();
  cluster.inject({ verb: 'list', match: () => sent('list').length === 2, before: () => controller.abort() });
  const results = await Promise.all(
    owners.map((owner, index) =>
      dependents.prune(owner, [], { signal: index === 1 ? controller.signal : undefined }),
    ),
  );
  expect(results.map(({ errors }) => errors)).toEqual([[], [fault('ABORTED')], []]);
  expect(cluster.list(SECRET)).toEqual([children[1]]);
});

test('a list that hangs is cancelled when its last caller leaves, and the next one starts', async () => {
  const { cluster, owners, finalize, sent } = crowd(2);
  cluster.inject({ verb: 'list', times: 1, before: gate });
  const controller = new AbortController();
  const first = finalize(owners[0], controller.signal);
  await until(() => sent('list').length === 1);
  controller.abort();
  const second = finalize(owners[1]);
  await expect(first).rejects.toEqual(fault('ABORTED'));
  expect(await second).toBeUndefined();
});

describe("in a crowd, the server's cache", () => {
  /** The snapshots are: no child; `early`; `early` and `late`, which is in another namespace; and later ones. */
  async function cleanUpWith(answers, { namespaces } = {}) {
    const { cluster, dependents, bucket, child } = setUp({ kinds: [SECRET], namespaces });
    const [other, owner] = [bucket('other'), bucket()];
    const snapshot = addCache(cluster, (snapshots) => snapshots.at(answers.shift() ?? -1));
    snapshot();
    child(owner, 'early');
    snapshot();
    child(owner, 'late', SECRET, { namespace: 'shop' });
    snapshot();
    const send = jest.spyOn(apiOf(cluster.client).transport, 'send');
    const results = await Promise.all([other, owner].map((which) => dependents.finalize(which, context)));
    expect([results, cluster.list(SECRET)]).toEqual([[undefined, undefined], []]);
    const current = ({ verb, query }) =>
      verb === 'list' && !query.resourceVersion && query.labelSelector.includes(owner.metadata.uid);
    return send.mock.calls.flat().filter(current).length;
  }

  test.each([
    ['is up to date', []],
    ['takes a while to show the deletes', [2, 2, 2]],
  ])('spares a cleanup every current list if it %s', async (_, answers) => {
    expect(await cleanUpWith(answers)).toBe(0);
  });

  test.each([
    ['has seen no child yet', [0], {}],
    ['has seen only one child', [1], {}],
    ['falls back to before the first child', [1, 0, 0, 0, 0], {}],
    ['never shows the deletes', [1, 1, 1, 1, 1], {}],
    ['is behind in one namespace', [1, 1, -1, 1], { namespaces: ['apps', 'shop'] }],
  ])('leaves no child behind if it %s', async (_, answers, options) => {
    expect(await cleanUpWith(answers, options)).toBeGreaterThan(0);
  });

  test('proves nothing by dropping a child whose namespace has gone', async () => {
    const { cluster, dependents, bucket, child } = setUp({ kinds: [SECRET], namespaces: ['apps', 'shop'] });
    const [other, owner] = [bucket('other'), bucket()];
    const snapshot = addCache(cluster, (snapshots) => snapshots[0]);
    const early = child(owner, 'early');
    snapshot();
    child(owner, 'late', SECRET, { namespace: 'shop' });
    const match = ({ namespace }) => namespace === 'apps' && !cluster.get(early);
    cluster.inject({ verb: 'list', match, answer: 403 });
    await Promise.all([other, owner].map((which) => dependents.finalize(which, context)));
    expect(cluster.list(SECRET)).toEqual([]);
  });

  test('proves nothing by dropping a child that someone else had deleted', async () => {
    const { cluster, dependents, bucket, child } = setUp({ kinds: [SECRET] });
    const [other, owner] = [bucket('other'), bucket()];
    let lists = 0;
    const snapshot = addCache(cluster, (snapshots) => snapshots[lists++]);
    const early = child(owner, 'early');
    snapshot();
    cluster.delete(early);
    snapshot();
    child(owner, 'late');
    await Promise.all([other, owner].map((which) => dependents.finalize(which, context)));
    expect(cluster.list(SECRET)).toEqual([]);
  });
});
