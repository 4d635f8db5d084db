import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { sleep } from '../../../../lib/base/time';
import { apiOf } from '../../../../lib/cluster/client';
import { supervise } from '../../../../lib/controller/supervise';
import { WIDGET } from '../../../support/admin';
import { gate } from '../../../support/until';

let cluster, informer, log, errors, stop;
const tick = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
const create = (name, metadata = {}) =>
  cluster.create({ ...WIDGET, spec: 0, metadata: { namespace: 'shop', name, ...metadata } });
const verbs = () => cluster.requests.map(({ verb }) => verb);

function start(options?) {
  informer = watch(cluster.client, WIDGET, options);
  stop = supervise(informer, {
    changed: ({ metadata }) => log.push(metadata.name),
    deleted: ({ metadata }, witnessed) => log.push(`${witnessed ? 'witnessed' : 'gone'} ${metadata.name}`),
    failed: (err) => errors.push(err),
    synced: () => log.push('synced'),
  });
  return tick();
}

beforeEach(() => {
  jest.useFakeTimers();
  [cluster, log, errors] = [fakeCluster(), [], []];
});
afterEach(async () => {
  await stop?.();
  expect(jest.getTimerCount()).toBe(0);
  jest.useRealTimers();
  jest.restoreAllMocks();
});

test("runs a finalizer's whole life under the loop, with no time passing", async () => {
  const finalizers = createFinalizers({ client: cluster.client });
  const handler = jest.fn();
  finalizers.register('test.example.com/a', handler);
  const loop = reconcileLoop(watch(cluster.client, WIDGET), finalizers.finalize);
  stop = () => loop.stop();
  const object = create('a');
  await tick();
  cluster.delete(object);
  await tick();
  expect([handler.mock.calls.length, cluster.get(object)]).toEqual([1, undefined]);
});

test('delivers the first page before the second is answered, and is synced only after the last', async () => {
  for (let index = 100; index < 220; index++) create(`o${index}`);
  const release = gate();
  cluster.inject({ match: () => cluster.requests.length === 2, before: () => release });
  await start();
  const started = jest.fn();
  void informer.start().then(started);
  await tick(1000);
  expect([log.length, started.mock.calls.length]).toEqual([50, 0]);
  release.open();
  await tick();
  expect([log.length, log.at(-1), started.mock.calls.length]).toEqual([121, 'synced', 1]);
});

test('misses nothing that happens between the list and the watch', async () => {
  const old = create('a');
  cluster.inject({ verb: 'watch', times: 1, before: () => (cluster.delete(old), create('b')) });
  await start();
  expect([log, verbs()]).toEqual([
    ['a', 'synced', 'witnessed a', 'b'],
    ['list', 'watch'],
  ]);
});

test('after a 410, lists again at once and reports only what differs, with no deletion witnessed', async () => {
  const [, deleted, replaced, busy] = ['same', 'deleted', 'replaced', 'busy'].map((name) => create(name));
  cluster.inject({
    verb: 'watch',
    times: 1,
    before() {
      log.length = 0;
      [deleted, replaced].forEach(cluster.delete);
      create('replaced');
      for (let spec = 1; spec <= 1000; spec++) cluster.update({ ...cluster.get(busy), spec });
    },
  });
  await start();
  expect([log, errors]).toEqual([['busy', 'gone replaced', 'replaced', 'gone deleted', 'synced'], []]);
});

test('takes nothing for deleted when a relist fails half way', async () => {
  for (let index = 100; index < 160; index++) create(`o${index}`);
  cluster.inject({ verb: 'watch', answer: 410 });
  cluster.inject({ match: () => cluster.requests.length > 4, answer: 403 });
  await start();
  expect([errors.map(({ code }) => code), informer.list().length]).toEqual([['FORBIDDEN'], 60]);
});

test.each([
  [{}, 'witnessed a'],
  [{ namespace: 'shop' }, 'witnessed a'],
  [{ labelSelector: 'app' }, 'gone a'],
  [{ fieldSelector: 'metadata.name=a' }, 'gone a'],
  [{ metadataOnly: true }, 'gone a'],
])('with %j, a deletion is "%s"', async (options, expected) => {
  const object = create('a', { labels: { app: 'x' } });
  await start(options);
  cluster.delete(object);
  await tick();
  expect(log.at(-1)).toBe(expected);
});

test.each([
  [{ namespace: 'other' }, ['c']],
  [{ labelSelector: 'app=x' }, ['a']],
  [{ labelSelector: 'app!=x' }, ['b', 'c']],
  [{ labelSelector: 'app in (x, y),app notin (y)' }, ['a']],
  [{ labelSelector: '!app' }, ['c']],
  [{ fieldSelector: 'metadata.name!=a,metadata.namespace=shop' }, ['b']],
])('with %j, sees only %j', async (options, names) => {
  create('a', { labels: { app: 'x' } });
  await start(options);
  create('b', { labels: { app: 'y' } });
  create('c', { namespace: 'other' });
  await tick();
  expect(informer.list().map(({ metadata }) => metadata.name)).toEqual(names);
});

test('with metadataOnly, `get` gives the kind and the metadata alone', async () => {
  const { metadata } = create('a');
  await start({ metadataOnly: true });
  expect([informer.get(metadata), informer.get({ name: 'a' })]).toEqual([{ ...WIDGET, metadata }, undefined]);
});

test("the fake's `get` takes a plain reference, as a watch's does", async () => {
  const object = create('a');
  await start();
  const ref = { ...WIDGET, namespace: 'shop', name: 'a' };
  expect([cluster.get(ref), informer.get(ref)]).toEqual([object, object]);
  expect(cluster.get({ ...ref, name: 'b' })).toBeUndefined();
});

test.each(['list', 'watch'])('names a missing "%s" verb, backs off, and recovers', async (verb) => {
  jest.spyOn(Math, 'random').mockReturnValue(1);
  const grant = cluster.inject({ verb, answer: 403 });
  await start();
  await tick(31_500);
  expect(errors).toHaveLength(7);
  expect(errors[0].message).toMatch(new RegExp(`Widget: .*Grant the verb "${verb}" on "widgets"`));
  grant();
  create('a');
  await tick(30_000);
  expect([log.includes('a'), cluster.requests.at(-1)]).toMatchObject([true, { verb: 'watch', status: 200 }]);
});

test('backs off when every watch has expired', async () => {
  cluster.inject({ verb: 'watch', answer: 410 });
  await start();
  await tick(10_000);
  expect(errors[0].code).toBe('EXPIRED');
  expect(cluster.requests.length).toBeLessThan(16);
});

test.each([
  ['watch', ['list', 'watch', 'watch']],
  ['list', ['list', 'list', 'watch']],
])('waits out the Retry-After of a %s', async (verb, expected) => {
  cluster.inject({ verb, answer: 429, retryAfterMs: 60_000, times: 1 });
  await start();
  await tick(60_000);
  expect(verbs().filter((sent) => sent === verb)).toHaveLength(1);
  await tick(500);
  expect(verbs()).toEqual(expected);
});

test('start() resolves at an error, which is printed if nobody listens, and the watch goes on', async () => {
  const print = jest.spyOn(console, 'error').mockImplementation(() => undefined);
  cluster.inject({ answer: 403, times: 1 });
  create('a');
  informer = watch(cluster.client, WIDGET);
  stop = () => informer.stop();
  await informer.start();
  expect(print.mock.calls).toEqual([[expect.stringContaining('Grant the verb "list"')]]);
  await tick(500);
  expect(informer.list()).toHaveLength(1);
});

test('reports a listener that throws or rejects, and goes on', async () => {
  await start();
  informer.on('add', () => JSON.parse('{'));
  informer.on('add', async () => JSON.parse('{'));
  ['a', 'b'].forEach((name) => create(name));
  await tick();
  expect([log, errors.length]).toEqual([['synced', 'a', 'b'], 4]);
});

test.each([
  ['a list', { verb: 'list', before: gate }],
  ['a watch', { verb: 'watch', before: gate }],
  ['a backoff', { answer: 403 }],
])('stops during %s, and catches up when started again', async (_, fault) => {
  const heal = cluster.inject(fault);
  await start();
  await stop();
  heal();
  create('a');
  await tick(60_000);
  expect(informer.list()).toEqual([]);
  await informer.start();
  expect(informer.list()).toHaveLength(1);
  await informer.stop();
});

test('says once that its client was closed, and gives up', async () => {
  await start();
  cluster.client.close();
  await tick(60_000);
  expect(errors.map(({ code }) => code)).toEqual(['CLOSED']);
});

test.each([
  [() => watch({}, WIDGET), '`client` must come from connect'],
  [() => watch(cluster.client, { kind: 'Widget' }), '`resource.apiVersion`'],
  [() => watch(cluster.client, WIDGET, { namespace: '' }), 'leave it out to watch them all'],
  [() => watch(cluster.client, WIDGET, { labelSelector: { app: 'x' } }), '`labelSelector` must be text'],
  [() => watch(cluster.client, WIDGET, { idleTimeoutMs: 0 }), '`idleTimeoutMs`'],
  [() => watch(cluster.client, WIDGET).on('change', jest.fn()), 'cannot listen to "change"'],
])('names a bad argument (%#)', (call, why) => {
  expect(call).toThrow(why);
});

describe('when every watch ends for its silence', () => {
  function silence(firstLine?) {
    const { transport } = apiOf(cluster.client);
    const send = transport.send.bind(transport);
    jest.spyOn(transport, 'send').mockImplementation(async (request) => {
      if (!request.stream) return send(request);
      if (firstLine) request.stream.onLine(firstLine);
      await sleep(request.stream.idleTimeoutMs, request.signal);
      return { status: 200, body: undefined };
    });
  }

  test('a list finds the changes in the end, and at a slow pace', async () => {
    silence();
    await start();
    create('a');
    await tick(300_000);
    expect(log).toEqual(['synced']);
    await tick(300_000);
    // The second list is the check's, of one object.
    expect([log, verbs(), errors]).toEqual([['synced', 'a', 'synced'], ['list', 'list', 'list'], []]);
  });

  test('a bookmark on each shows that no list is needed', async () => {
    silence({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '1' } } });
    await start();
    await tick(3_600_000);
    expect(verbs()).toEqual(['list']);
  });
});
