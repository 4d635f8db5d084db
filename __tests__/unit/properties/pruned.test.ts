import fc from 'fast-check';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { apiOf, createClient } from '../../../lib/cluster/client';
import { listOf, oneOf, record } from './generators';
import { holdsFor, useSimulatedTime } from './settings';
import { RESOURCE } from './simulation/world';

const KEY = 'ours.io/a';
const FIELDS = ['left', 'phase', 'detail', 'step', 'conditions'];

/** The fake has no schemas, so this takes the fields out of each patch of a status, at any depth. */
function pruningClient(cluster, unknown: string[]) {
  const { transport } = apiOf(cluster.client);
  const prune = (op) => {
    if (op.op === 'test' || !op.path.startsWith('/status')) return op;
    if (op.path.split('/').some((step) => unknown.includes(step))) return [];
    return JSON.parse(JSON.stringify(op, (name, value) => (unknown.includes(name) ? undefined : value)));
  };
  return createClient({
    serve: (resource) => transport.serve(resource),
    pause: (ms) => transport.pause(ms),
    close: () => undefined,
    send: (request) =>
      transport.send(request.subresource ? { ...request, body: request.body.flatMap(prune) } : request),
  });
}

const value = fc.integer({ min: 1, max: 3 });
const scenarios = record({
  unknown: fc.subarray(FIELDS),
  condition: oneOf(undefined, 'Cleanup'),
  events: oneOf('off', 'problems'),
  objects: oneOf(1, 2),
  /** What each run gives to `setStatus`. The last run succeeds. */
  statuses: listOf(
    fc.record(
      { left: value, phase: value, detail: record({ step: value }) },
      { requiredKeys: [], noNullPrototype: true },
    ),
    8,
    2,
  ),
});

async function play({ unknown, condition, events, objects, statuses }, reached) {
  const warn = jest.mocked(process.emitWarning);
  const cluster = fakeCluster();
  const finalizers = createFinalizers({ client: pruningClient(cluster, unknown), condition, events });
  finalizers.register(KEY, (_, { attempt, setStatus }) => {
    setStatus(statuses[attempt - 1]);
    return attempt < statuses.length ? { requeueAfterMs: 1_000, message: `run ${attempt}` } : undefined;
  });

  const lost = new Set<string>();
  for (let index = 0; index < objects; index++) {
    const metadata = { namespace: 'shop', name: `o${index}`, finalizers: [KEY, 'rival.io/x'] };
    const object = cluster.create({ ...RESOURCE, metadata, status: {} });
    cluster.delete(object);
    const tried = new Set<string>();
    for (const status of statuses) {
      const before = cluster.get(object);
      cluster.requests.length = 0;
      const result = await finalizers.finalize(before);
      const changed = JSON.stringify(before.status) !== JSON.stringify(cluster.get(object).status);
      expect(result).toMatchObject({ statusUpdated: changed });
      expect(result.err).toBeUndefined();

      const sent = cluster.requests.filter(({ subresource }) => subresource).length;
      const paths = [
        ...Object.keys(status),
        ...(status.detail && !unknown.includes('detail') ? ['step'] : []),
      ];
      if (condition && result.requeue) paths.push('conditions');
      const dropped = paths.filter((name) => unknown.includes(name));
      const fresh = dropped.filter((name) => !tried.has(name));
      if (!changed && fresh.length === 0) expect({ status, sent }).toEqual({ status, sent: 0 });
      if (!changed && dropped.length > 0)
        reached.add(fresh.length > 0 ? 'all of a write pruned' : 'not written again');
      for (const name of fresh) for (const set of [tried, lost]) set.add(name);
      await jest.advanceTimersByTimeAsync(1_000);
    }
    expect(cluster.get(object).metadata.finalizers).toEqual(['rival.io/x']);
  }

  const warnings = cluster
    .list({ apiVersion: 'v1', kind: 'Event' })
    .filter((event) => event['type'] === 'Warning');
  const reports = [...warnings.map((event) => event['message']), ...warn.mock.calls.map(([text]) => text)];
  const counts = FIELDS.map((name) => [
    name,
    reports.filter((text) => new RegExp(`\\.${name}(?![.]?\\w)`).test(text)).length,
  ]);
  expect(counts).toEqual(FIELDS.map((name) => [name, lost.has(name) ? 1 : 0]));
  for (const name of lost) reached.add(`lost ${name}`);
}

useSimulatedTime();

test('a field that the schema prunes is written once, reported once, and does not hold the key', () =>
  holdsFor(scenarios, 100, play, [
    'all of a write pruned',
    'not written again',
    ...FIELDS.map((name) => `lost ${name}`),
  ]));
