import { format } from 'node:util';
import debug from 'debug';
import { createFinalizers, reconcileLoop } from 'kube-finalizers';
import { prometheusObserver } from 'kube-finalizers/prometheus';
import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { Registry } from 'prom-client';
import { A, B, BOOM, done, throws, waits, X } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';

let cluster;
const registryWith = (options?) =>
  createFinalizers({ client: cluster.client, paced: false, onError: done, ...options });
const deleted = (name, keys, fields = {}) =>
  cluster.create(terminating({ ...WIDGET, ...fields, metadata: { namespace: 'shop', name } }, keys));
const destroy = (object) =>
  cluster.update({ ...WIDGET, metadata: { namespace: 'shop', name: object.metadata.name } });

beforeEach(() => {
  jest.useFakeTimers({ now: new Date('2026-01-01T00:00:00Z') });
  cluster = fakeCluster();
});
afterEach(() => jest.useRealTimers());

test('observe hears of each run, each pending key and its end', async () => {
  const observe = jest.fn();
  const finalizers = registryWith({ observe });
  finalizers.register(
    A,
    jest.fn().mockImplementationOnce(() => (jest.advanceTimersByTime(40), throws())),
  );
  const object = deleted('n', [A]);
  await finalizers.finalize(object);
  await finalizers.finalize(object);
  const about = { key: A, object: { ...WIDGET, namespace: 'shop', name: 'n', uid: object.metadata.uid } };
  expect(observe.mock.calls.flat()).toEqual([
    {
      ...about,
      type: 'handled',
      outcome: 'failed',
      attempt: 1,
      durationMs: 40,
      err: expect.objectContaining({ code: 'HANDLER_FAILED', cause: new Error('boom') }),
    },
    {
      ...about,
      type: 'pending',
      reason: 'failed',
      message: BOOM,
      deletedAt: Date.parse('2026-01-01T00:00:00Z'),
    },
    { ...about, type: 'handled', outcome: 'done', attempt: 2, durationMs: 0 },
    { ...about, type: 'cleared' },
  ]);
});

test.each([throws, async () => throws(), ({ object }) => (object.name = 'other')])(
  'an observer that misbehaves changes nothing',
  async (observe) => {
    const finalizers = registryWith({ observe });
    finalizers.register(A, done);
    const result = await finalizers.finalize(deleted('n', [A]));
    expect([result.removed, result.err]).toEqual([[A], undefined]);
  },
);

test('writes at most 25 Events at once and 5 a second, but a Warning for every key given up', async () => {
  const finalizers = registryWith();
  finalizers.register(A, throws);
  finalizers.register(B, throws, { giveUpAfterMs: 0 });
  const reasons = async (batch) => {
    for (let index = 0; index < 40; index++) await finalizers.finalize(deleted(`${batch}${index}`, [A, B]));
    await jest.advanceTimersByTimeAsync(2000);
    const events = cluster.list({ apiVersion: 'v1', kind: 'Event' });
    return ['CleanupFailed', 'CleanupAbandoned'].map(
      (reason) => events.filter((event) => event.reason === reason).length,
    );
  };
  expect([await reasons('a'), await reasons('b')]).toEqual([
    [25, 40],
    [35, 80],
  ]);
});

test('writes a new Event when the folded one has expired, and none with `events: "off"`', async () => {
  const EVENT = { apiVersion: 'v1', kind: 'Event' };
  const object = deleted('n', [A]);
  const [loud, quiet] = ['problems', 'off'].map((events) => registryWith({ events }));
  const counts = [];
  for (const finalizers of [loud, quiet]) finalizers.register(A, throws);
  for (const finalizers of [loud, loud, quiet]) {
    await finalizers.finalize(object);
    await jest.advanceTimersByTimeAsync(0);
    counts.push(cluster.list(EVENT).map(({ count }) => count));
    cluster.list(EVENT).forEach(cluster.delete);
  }
  expect(counts).toEqual([[1], [2], []]);
});

test('takes an Event whose reply was lost as stored', async () => {
  const warning = jest.spyOn(process, 'emitWarning');
  const finalizers = registryWith();
  finalizers.register(A, throws, { giveUpAfterMs: 0 });
  cluster.inject({ kind: 'Event', answer: 'lost', times: 1 });
  await finalizers.finalize(deleted('n', [A]));
  await jest.advanceTimersByTimeAsync(0);
  expect([cluster.list({ apiVersion: 'v1', kind: 'Event' }).length, warning.mock.calls]).toEqual([1, []]);
  warning.mockRestore();
});

test('the debug log tells decisions as text, and holds no contents', async () => {
  const lines = [];
  const { log } = debug;
  debug.log = (...args) => lines.push(format(...args));
  debug.enable('kube-finalizers:*');
  const finalizers = registryWith();
  finalizers.register(A, ({ data }) => new Error(data));
  finalizers.register(B, done);
  await finalizers.finalize(deleted('odd\u001b[2J', [A, B], { data: 'private' }));
  debug.disable();
  debug.log = log;
  expect(lines.join('\n')).toContain(`Widget shop/odd [2J: ${A} pending failed`);
  expect(lines.join('\n')).toContain(`${B} removed`);
  expect(lines.join('\n')).not.toContain('private');
});

test.each([true, false])(
  "the debug log gives a failure's reason, redacted (with a client: %s)",
  async (attached) => {
    const lines = [];
    const { log } = debug;
    debug.log = (...args) => lines.push(format(...args));
    debug.enable('kube-finalizers:decision');
    const finalizers = registryWith({ client: attached ? cluster.client : undefined });
    finalizers.register(A, ({ spec }) => ({
      err: 'no',
      message: `no quota for ${spec.users[1]} on n, token=s3cret`,
    }));
    await finalizers.finalize(deleted('n', [A], { spec: { users: ['anna', 'anna-maria'], mode: 'on' } }));
    debug.disable();
    debug.log = log;
    expect(lines.join('\n')).toContain(
      `Widget shop/n: ${A} failed: no quota for [redacted] on n, token=[redacted]`,
    );
  },
);

describe('Prometheus metrics', () => {
  let registry, finalizers;
  const metric = async (name, labels) => {
    const { values } = (await registry.getMetricsAsJSON()).find((family) =>
      `kube_finalizers_${name}`.startsWith(family.name),
    );
    const wanted = values.filter((sample) =>
      Object.entries(labels).every(([label, value]) => sample.labels[label] === value),
    );
    return wanted.find(({ metricName }) => !metricName || metricName === `kube_finalizers_${name}`)?.value;
  };
  const gauges = async () => [
    await metric('pending_objects', { key: A, reason: 'failed' }),
    await metric('oldest_pending_age_seconds', { key: A }),
  ];

  beforeEach(() => {
    registry = new Registry();
    finalizers = registryWith({ observe: prometheusObserver({ registry }) });
    finalizers.register(A, throws);
  });

  test('show an object that is stuck for days, and fall as objects go', async () => {
    const first = deleted('first', [A]);
    jest.advanceTimersByTime(86_400_000);
    const second = deleted('second', [A, X]);
    for (const object of [first, second, first]) await finalizers.finalize(object);
    jest.advanceTimersByTime(86_400_000);
    expect(await gauges()).toEqual([2, 172_800]);
    expect(await registry.metrics()).not.toMatch(/first|second"|shop/);
    destroy(first);
    await finalizers.finalize(first);
    expect(await gauges()).toEqual([1, 86_400]);
    await finalizers.finalize(cluster.update(terminating(cluster.get(second), [X])));
    expect(await gauges()).toEqual([0, 0]);
  });

  test("count a Pod's age from its delete, though its deadline counts from the end of its grace period", async () => {
    const other = registryWith({ client: undefined, observe: prometheusObserver({ registry }) });
    other.register(A, throws, { giveUpAfterMs: 0 });
    const deletionTimestamp = new Date(Date.now() + 3_540_000);
    const metadata = {
      name: 'n',
      uid: 'u',
      finalizers: [A],
      deletionTimestamp,
      deletionGracePeriodSeconds: 3600,
    };
    expect([(await other.finalize({ kind: 'Pod', metadata })).removed, await gauges()]).toEqual([
      [],
      [1, 60],
    ]);
  });

  test('fall when an object is forced away under reconcileLoop', async () => {
    const object = deleted('n', [A]);
    const loop = reconcileLoop(cluster.informer(WIDGET), finalizers.finalize, { onError: done });
    await jest.advanceTimersByTimeAsync(1000);
    expect(await gauges()).toEqual([1, 1]);
    destroy(object);
    await jest.advanceTimersByTimeAsync(0);
    expect(await gauges()).toEqual([0, 0]);
    await loop.stop();
  });

  test('count durations by outcome and keys given up, across registries', async () => {
    const other = registryWith({ observe: prometheusObserver({ registry }) });
    other.register(B, () => (jest.advanceTimersByTime(2000), waits()), { giveUpAfterMs: 3000 });
    const object = deleted('n', [A, B]);
    await finalizers.finalize(object);
    await other.finalize(object);
    expect(await metric('given_up_total', { key: B })).toBe(0);
    await other.finalize(object);
    expect(await metric('given_up_total', { key: B, kind: 'Widget' })).toBe(1);
    expect(await metric('handler_duration_seconds_sum', { key: B, outcome: 'waiting' })).toBe(4);
    expect(await metric('handler_duration_seconds_count', { key: A, outcome: 'failed' })).toBe(1);
    expect(await gauges()).toEqual([1, 4]);
  });

  test('name a bad option', () => {
    expect(() => prometheusObserver({ registry: {} })).toThrow('must be a prom-client Registry');
  });
});
