import fc from 'fast-check';
import { addCache, changed, CONFIG_MAP, context, KEY, SECRET, setUp } from '../helpers/dependents-support';
import { expectReached, runs } from './settings';

const ADD_ON = { apiVersion: 'add-on.example.com/v1', kind: 'Monitor', optional: true };
const NAMESPACES = ['apps', 'shop'];
const OWNERS = 4;

const scenarios = fc.record({
  namespaces: fc.constantFrom(undefined, NAMESPACES),
  owners: fc.array(
    fc.record({
      retain: fc.boolean(),
      fate: fc.constantFrom('cleaned', 'cleaned', 'pruned', 'stale', 'forced'),
    }),
    { minLength: OWNERS, maxLength: OWNERS },
  ),
  objects: fc.array(
    fc.record({
      owner: fc.nat(OWNERS - 1),
      kind: fc.constantFrom(SECRET, CONFIG_MAP),
      namespace: fc.constantFrom(...NAMESPACES),
      mark: fc.constantFrom('new', 'new', 'new', 'released', 'copy', 'copied labels', 'none'),
      wanted: fc.boolean(),
      held: fc.constantFrom(false, false, false, true),
    }),
    { maxLength: 16, size: 'max' },
  ),
  /** How many snapshots behind each answer from the cache is. */
  lags: fc.array(fc.oneof(fc.constant(0), fc.nat(30)), { maxLength: 20, size: 'max' }),
  /** What becomes of each request. */
  answers: fc.oneof(
    fc.constant([]),
    fc.array(fc.constantFrom(0, 0, 0, 0, 0, 403, 500, 'lost'), { maxLength: 40, size: 'max' }),
  ),
});

function manifestOf(dependents, owner, name, { kind, namespace, mark, held }) {
  const plain = { ...kind, metadata: { namespace, name, finalizers: held ? [KEY] : [] } };
  if (mark === 'none') return plain;
  // A child without a name gets the mark of release 0.1.
  const marked = dependents.mark(
    owner,
    changed(plain, { name: { new: name, released: '' }[mark] ?? 'original' }),
  );
  return changed(marked, mark === 'copied labels' ? { name, annotations: {} } : { name });
}

function build(scenario) {
  const { cluster, dependents, bucket } = setUp({
    kinds: [SECRET, CONFIG_MAP, ADD_ON],
    namespaces: scenario.namespaces,
    retain: (owner) => owner.spec?.retain === true,
  });
  for (const name of NAMESPACES) cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const lags = [...scenario.lags];
  const snapshot = addCache(cluster, (snapshots) => snapshots.at(-1 - (lags.shift() ?? 0)) ?? snapshots[0]);
  const created = scenario.owners.map((_, index) => bucket(`owner-${index}`));
  const objects = scenario.objects.map((plan, index) => {
    snapshot();
    return {
      ...plan,
      stored: cluster.create(manifestOf(dependents, created[plan.owner], `o${index}`, plan)),
    };
  });
  // Owners turn to retaining after their children were marked.
  const owners = scenario.owners.map((plan, index) => ({
    ...plan,
    old: created[index],
    stored: cluster.update({ ...created[index], spec: { retain: plan.retain } }),
    children: objects.filter(({ owner, mark }) => owner === index && ['new', 'released'].includes(mark)),
  }));
  cluster.inject({ kind: ADD_ON.kind, answer: 404 });
  for (const answer of scenario.answers)
    cluster.inject(answer ? { answer, times: 1 } : { before() {}, times: 1 });
  return { cluster, dependents, owners, objects };
}

/** Resolves to whether the call said that its work is complete. */
async function act({ cluster, dependents }, { fate, old, stored, children }) {
  if (fate === 'forced') return void cluster.delete(stored);
  if (fate === 'cleaned')
    return dependents.finalize(stored, context).then(
      (answer) => !answer,
      () => false,
    );
  const keep = children.filter(({ wanted }) => wanted).map((child) => child.stored);
  return (await dependents.prune(fate === 'stale' ? old : stored, keep)).errors.length === 0;
}

function rightEnd({ fate, retain }, { wanted }) {
  // The sweep cannot ask an owner that is gone, which is why `mark` unmarks under `retain`.
  if (fate === 'forced') return 'deleted';
  if (fate === 'stale' || (fate === 'pruned' && wanted)) return 'untouched';
  return retain ? 'unmarked' : 'deleted';
}

function endOf(cluster, { stored }) {
  const now = cluster.get(stored)?.metadata;
  if (!now || now.deletionTimestamp) return 'deleted';
  if (now.resourceVersion === stored.metadata.resourceVersion) return 'untouched';
  return now.labels || now.annotations ? 'damaged' : 'unmarked';
}

test('only what is ours and unwanted goes, and "done" is true, whatever fails and however old the cache is', async () => {
  const reached = new Set<string>();
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const world = build(scenario);
    const { cluster, dependents, owners, objects } = world;
    const complete = await Promise.all(owners.map((owner) => act(world, owner)));
    const swept = (await dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity })).errors.length === 0;

    for (const [index, owner] of owners.entries()) {
      const { fate, retain, children } = owner;
      const done = fate === 'forced' ? swept : complete[index];
      for (const child of children) {
        const [end, right] = [endOf(cluster, child), rightEnd(owner, child)];
        expect(done ? [right] : [right, 'untouched']).toContain(end);
        if (done && fate === 'cleaned' && !retain) expect(cluster.get(child.stored)).toBeUndefined();
        reached.add(`${fate} ${end}`);
      }
      const mayWait =
        fate === 'stale' || (fate === 'cleaned' && !retain && children.some(({ held }) => held));
      if (scenario.answers.length === 0 && !mayWait) expect(done).toBe(true);
    }
    for (const object of objects.filter((one) => !owners[one.owner].children.includes(one))) {
      expect(endOf(cluster, object)).toBe('untouched');
      reached.add(object.mark);
    }
  });
  await fc.assert(property, runs(300));
  expectReached(reached, [
    ...['cleaned', 'pruned'].flatMap((fate) =>
      ['deleted', 'unmarked', 'untouched'].map((end) => `${fate} ${end}`),
    ),
    ...['stale untouched', 'forced deleted', 'copy', 'copied labels', 'none'],
  ]);
});
