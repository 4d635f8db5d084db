import { prometheusObserver } from 'kube-finalizers/prometheus';
import { AggregatorRegistry, Counter, Registry } from 'prom-client';

const about = (uid = 'u') => ({
  key: 'a.example.com/key',
  object: { apiVersion: 'v1', kind: 'Widget', name: uid, uid },
});
const pending = (ageMs) => ({
  ...about(),
  type: 'pending',
  reason: 'failed',
  message: '',
  deletedAt: Date.now() - ageMs,
});
const valuesOf = async (registry, name) =>
  (await registry.getSingleMetric(`kube_finalizers_${name}`).get()).values.map(({ value }) => value);

function registryAfter(...events) {
  const registry = new Registry();
  events.forEach(prometheusObserver({ registry }));
  return registry;
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test('a second installed copy shares the metrics', async () => {
  const registry = registryAfter(pending(0));
  jest.isolateModules(() => {
    const second = jest.requireActual('kube-finalizers/prometheus');
    expect(second.prometheusObserver).not.toBe(prometheusObserver);
    second.prometheusObserver({ registry })({ ...pending(0), ...about('other') });
  });
  expect(await valuesOf(registry, 'pending_objects')).toEqual([0, 0, 2]);
});

test("a metric of the same name that is not this observer's gives the fix", () => {
  const registry = new Registry();
  new Counter({ name: 'kube_finalizers_handler_duration_seconds', help: 'x', registers: [registry] });
  expect(() => prometheusObserver({ registry })).toThrow('Pass another `registry`');
});

test("a Node cluster's age is its workers' greatest, and its counts are their sums", async () => {
  const workers = [10_000, 30_000].map((ageMs) => registryAfter(pending(ageMs)).getMetricsAsJSON());
  const cluster = AggregatorRegistry.aggregate(await Promise.all(workers));
  expect(await valuesOf(cluster, 'oldest_pending_age_seconds')).toEqual([30]);
  expect(await valuesOf(cluster, 'pending_objects')).toEqual([0, 0, 2]);
});

test('a deletion that lies in the future has the age 0', async () => {
  expect(await valuesOf(registryAfter(pending(-60_000)), 'oldest_pending_age_seconds')).toEqual([0]);
});

test('a skipped key is counted from zero, and is pending no longer', async () => {
  expect(await valuesOf(registryAfter(pending(0)), 'skipped_total')).toEqual([0]);
  const registry = registryAfter(pending(0), { ...about(), type: 'skipped', message: '' });
  expect(await valuesOf(registry, 'skipped_total')).toEqual([1]);
  expect(await valuesOf(registry, 'pending_objects')).toEqual([0, 0, 0]);
});

test('a paused key is pending, but has no age for the alert until the pause is lifted', async () => {
  const registry = registryAfter({ ...pending(7_200_000), reason: 'blocked', paused: true });
  expect(await valuesOf(registry, 'pending_objects')).toEqual([0, 1, 0]);
  expect(await valuesOf(registry, 'oldest_pending_age_seconds')).toEqual([0]);
  prometheusObserver({ registry })(pending(7_200_000));
  expect(await valuesOf(registry, 'oldest_pending_age_seconds')).toEqual([7200]);
});
