// A tenant forges, copies and wipes the `pending.` and `catch-up.` annotations of one object, and a restoring
// tool puts older ones back. A neighbour, which nobody touches, is served by the same registry.
import fc from 'fast-check';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { listOf, oneOf, record } from './generators';
import { holdsFor, useSimulatedTime } from './settings';

const KEYS = ['a', 'b', 'c', 'd'].map((id) => `ours.io/${id}`);
const key = oneOf(...KEYS);

const meddling = fc.oneof(
  record({ does: oneOf('forge a record'), key, state: oneOf('done', 'done', 'pending', 'skipped') }),
  record({ does: oneOf('forge an explanation'), key, state: oneOf('waiting', 'blocked', 'failed') }),
  record({ does: oneOf('wipe a record'), key }),
  record({ does: oneOf('wipe all', 'copy', 'restore', 'restore'), age: fc.nat(5) }),
);
const rule = record({
  after: fc.subarray(KEYS),
  catchUp: fc.boolean(),
  matches: oneOf(true, true, true, false),
  held: fc.boolean(),
  waits: fc.nat(2),
});
const scenarios = record({
  rules: listOf(rule, KEYS.length, 2).map((rules) =>
    rules.map((one, index) => ({
      ...one,
      key: KEYS[index],
      after: one.after.filter((name) => name < KEYS[index]),
    })),
  ),
  annotate: oneOf(true, true, false),
  whileLive: listOf(meddling, 2),
  steps: listOf(
    fc.oneof(oneOf({ does: 'call' }), oneOf({ does: 'call' }, { does: 'restart' }), meddling),
    12,
  ),
}).filter(({ rules }) => rules.some(({ held }) => held));

const keysOf = (object) => object.metadata.finalizers;
const recordOf = (object, name) => {
  const [state, uid] = object.metadata.annotations?.[`catch-up.${name}`]?.split(' ') ?? [];
  return uid === object.metadata.uid ? state : undefined;
};

function meddled(object, { does, key, state, age }, history, neighbour) {
  const { annotations, uid } = object.metadata;
  if (does === 'forge a record') return { ...annotations, [`catch-up.${key}`]: `${state} ${uid}` };
  if (does === 'forge an explanation') return { ...annotations, [`pending.${key}`]: `${state}: forged` };
  if (does === 'wipe a record') return { ...annotations, [`catch-up.${key}`]: undefined };
  if (does === 'copy') return { ...annotations, ...neighbour?.metadata.annotations };
  return does === 'restore' ? (history.at(-2 - age) ?? history[0]) : {};
}

/**
 * The forgeries that nobody could tell from the truth, which docs/guarantees.md lists. Whoever writes them
 * could as well remove the key. They are the end of a key that the object lacks, and the `done` of a held key
 * while a key that the object lacks has a record too.
 */
function passesForTrue(object, name, rules) {
  const lacks = (other) => !keysOf(object).includes(other);
  if (lacks(name)) return ['done', 'skipped'].includes(recordOf(object, name));
  return recordOf(object, name) === 'done' && rules.some(({ key }) => lacks(key) && recordOf(object, key));
}

async function play({ rules, annotate, whileLive, steps }, reached: Set<string>) {
  const cluster = fakeCluster();
  const finalizers = rules.filter(({ held }) => held).map(({ key }) => key);
  const [victim, neighbour] = ['victim', 'neighbour'].map((name) => ({
    object: cluster.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, finalizers } }),
    runs: [],
    finished: new Set(),
    skipped: new Set(),
  }));
  const named = (name) => (name === 'victim' ? victim : neighbour);
  const isAfter = (later, earlier) =>
    rules.find(({ key }) => key === later).after.some((name) => name === earlier || isAfter(name, earlier));
  const excused = new Set();
  const history = [{}];
  const outOfOrder = [];

  function start() {
    // The timers of a process end with it.
    jest.clearAllTimers();
    const observe = ({ type, object, key }) => type === 'skipped' && named(object.name).skipped.add(key);
    const registry = createFinalizers({ client: cluster.client, annotate, events: 'off', observe });
    for (const { key, after, catchUp, matches, waits } of rules) {
      const handler = ({ metadata }) => {
        const { runs, finished } = named(metadata.name);
        // Across a restart, only the records know the order.
        const known = runs.filter((run) => metadata.name === 'neighbour' || run.registry === registry);
        const again = known.some((run) => run.key === key);
        if (again && known.some((run) => isAfter(run.key, key))) outOfOrder.push(key);
        const requeue = runs.push({ key, registry }) && runs.filter((run) => run.key === key).length <= waits;
        if (!requeue) finished.add(key);
        return { requeue };
      };
      registry.register(key, handler, { after, catchUp, when: () => matches, unmatched: 'keep' });
    }
    return registry;
  }

  function meddle(step) {
    const object = cluster.get(victim.object);
    if (!object) return;
    const annotations = JSON.parse(
      JSON.stringify(meddled(object, step, history, cluster.get(neighbour.object))),
    );
    const stored = cluster.update({ ...object, metadata: { ...object.metadata, annotations } });
    for (const { key } of rules) if (passesForTrue(stored, key, rules)) excused.add(key);
    if (stored.metadata.resourceVersion !== object.metadata.resourceVersion) reached.add(step.does);
  }

  let registry = start();
  async function call() {
    for (const { object } of [victim, neighbour]) {
      const [current, first] = [cluster.get(object), cluster.requests.length];
      if (current) expect((await registry.finalize(current)).err).toBeUndefined();
      expect(cluster.requests.slice(first).filter(({ name }) => name !== object.metadata.name)).toEqual([]);
    }
    history.push(cluster.get(victim.object)?.metadata.annotations ?? {});
    jest.advanceTimersByTime(5000);
  }

  whileLive.forEach(meddle);
  for (const { object } of [victim, neighbour]) cluster.delete(object);
  for (const step of steps) {
    if (step.does === 'restart') registry = start();
    else if (step.does === 'call') await call();
    else meddle(step);
  }
  for (let calls = 0; calls < 4 * KEYS.length && cluster.list(victim.object).length > 0; calls++)
    await call();

  const owed = rules
    .filter(({ held, catchUp, matches }) => held || (catchUp && matches))
    .map(({ key }) => key);
  const unreported = ({ finished, skipped }) => owed.filter((key) => !finished.has(key) && !skipped.has(key));
  expect({
    stuck: cluster.list(victim.object).map(({ metadata }) => metadata.name),
    unreported: unreported(victim).filter((key) => !excused.has(key)),
    unreportedOnTheNeighbour: unreported(neighbour),
    heldButSkipped: finalizers.filter((key) => !victim.finished.has(key) && !excused.has(key)),
    outOfOrder,
  }).toEqual({ stuck: [], unreported: [], unreportedOnTheNeighbour: [], heldButSkipped: [], outOfOrder: [] });
  if ([...victim.skipped].some((key) => !neighbour.skipped.has(key))) reached.add('skipped, and reported');
  if (unreported(victim).length > 0) reached.add('a forgery that passes');
}

useSimulatedTime();

test('meddling with records skips no cleanup unreported, and harms no other object', () =>
  holdsFor(scenarios, 300, play, [
    ...['forge a record', 'forge an explanation', 'wipe a record', 'wipe all', 'copy', 'restore'],
    ...['skipped, and reported', 'a forgery that passes'],
  ]));
