import { apiOf } from '../../../lib/cluster/client';
import { gate, until } from '../../support/until';
import { changed, context, fault, SECRET, setUp } from './dependents-support';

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
  expect(sent('list').length).toBeLessThan(15);
});

test('a cleanup does not trust a list that began before it asked', async () => {
  const { cluster, dependents, bucket, child } = setUp({ kinds: [SECRET] });
  const owner = bucket();
  const { transport } = apiOf(cluster.client);
  const send = transport.send.bind(transport);
  let cleanup;
  // The server has answered "none", and the answer is on its way.
  jest.spyOn(transport, 'send').mockImplementationOnce(async (request) => {
    const reply = await send(request);
    child(owner, 'late');
    cleanup = dependents.finalize(owner, context);
    return reply;
  });
  await dependents.prune(owner, []);
  expect(await cleanup).toBeUndefined();
  expect(cluster.list(SECRET)).toEqual([]);
});

test('a malformed mark fails only its own owner', async () => {
  const { cluster, owners, children, finalize } = crowd(4);
  cluster.update(changed(children[2], { annotations: {} }));
  const results = await Promise.allSettled(owners.map((owner) => finalize(owner)));
  expect(results.map(({ reason }) => reason?.code)).toEqual([
    undefined,
    undefined,
    'INVALID_MARK',
    undefined,
  ]);
});

test('a failed list fails every owner that shared it', async () => {
  const { cluster, owners, finalize } = crowd(4);
  cluster.inject({ verb: 'list', answer: 403 });
  const results = await Promise.allSettled(owners.map((owner) => finalize(owner)));
  expect(results.map(({ reason }) => reason?.code)).toEqual(owners.map(() => 'FORBIDDEN'));
});

test("one caller's abort does not fail another that shares its list", async () => {
  const { cluster, owners, children, finalize, sent } = crowd(3);
  const controller = new AbortController();
  cluster.inject({ verb: 'list', match: () => sent('list').length === 2, before: () => controller.abort() });
  const calls = [finalize(owners[0]), finalize(owners[1], controller.signal), finalize(owners[2])];
  expect((await Promise.allSettled(calls)).map(({ reason }) => reason?.code)).toEqual([
    undefined,
    'ABORTED',
    undefined,
  ]);
  expect(cluster.list(SECRET)).toEqual([children[1]]);
});

test('a list that hangs is cancelled when its last caller leaves, and the next one starts', async () => {
  const { cluster, owners, finalize, sent } = crowd(2);
  cluster.inject({ verb: 'list', times: 1, before: gate });
  const controller = new AbortController();
  const [first, second] = [finalize(owners[0], controller.signal), finalize(owners[1])];
  await until(() => sent('list').length === 1);
  controller.abort();
  await expect(first).rejects.toEqual(fault('ABORTED'));
  expect(await second).toBeUndefined();
});
