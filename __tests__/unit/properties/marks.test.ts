// Marks in the hands of others. A tenant writes anything on objects in a namespace of their own. A restoring tool
// wipes a real child's mark, copies it, puts an older one back, and re-creates owners with new uids.
import fc from 'fast-check';
import { changed, context, KEY, SECRET, setUp } from '../helpers/dependents-support';
import { expectReached, runs } from './settings';

const OWNERS = ['a', 'b', 'c'];
const CHILDREN = ['w', 'x', 'y', 'z'];
const ANNOTATION = 'kube-finalizers/owner';
const [KIND, NAME, UID] = ['kind', 'name', 'uid'].map((part) => `${ANNOTATION}-${part}`);
const LABELS = [KIND, NAME, UID, 'kube-finalizers/child'];
const PARTS = [...LABELS, ANNOTATION];

const owner = fc.constantFrom(...OWNERS);
const child = fc.constantFrom(...CHILDREN);
const parts = fc.oneof(fc.constantFrom(PARTS, LABELS, [ANNOTATION], [UID]), fc.subarray(PARTS));
const step = (type, fields = {}) => fc.record({ type: fc.constant(type), ...fields });
const steps = fc.array(
  fc.oneof(
    step('mark', { owner, child }),
    step('forge', {
      owner,
      parts,
      lie: fc.constantFrom({}, {}, { name: 'absent' }, { namespace: 'kube-system' }, { uid: 'absent' }),
      finalizers: fc.constantFrom([], [KEY]),
    }),
    step('copy', { child, parts, namespace: fc.constantFrom('tenant', 'apps') }),
    step('wipe', { child, parts }),
    step('putBack', { child, parts, age: fc.nat(3) }),
    step('restore', { owner }),
    step('force', { owner }),
    step('delete', { owner }),
    step('sweep'),
  ),
  { maxLength: 25, size: 'max' },
);

const partOf = ({ metadata }, part) => metadata[part === ANNOTATION ? 'annotations' : 'labels']?.[part];
const isDeleted = (now) => !now || Boolean(now.metadata.deletionTimestamp);
const placeOf = ({ metadata }) => `${metadata.namespace}/${metadata.name}`;

/** The object, with these parts of its mark as they are on `source`. */
function withParts(object, names, source) {
  const next = changed(object, { labels: {}, annotations: {} });
  for (const part of PARTS) {
    const value = partOf(names.includes(part) ? source : object, part);
    if (value) next.metadata[part === ANNOTATION ? 'annotations' : 'labels'][part] = value;
  }
  return next;
}

function play(namespaces, reached: Set<string>) {
  const { cluster, dependents, bucket } = setUp({ kinds: [SECRET], namespaces });
  const unscoped = setUp().dependents;
  const owners = new Map(OWNERS.map((name) => [name, bucket(name)]));
  /** The truth: whom the operator last gave each child to, and every mark that it has had. */
  const children = new Map();
  const copies = [];
  let count = 0;
  const blank = (namespace, name = `other-${count++}`) => ({ ...SECRET, metadata: { namespace, name } });
  const stored = (name) => cluster.get(blank('apps', name));
  const hasWholeMark = (object, marked) =>
    PARTS.every((part) => partOf(object, part) === partOf(marked, part));

  function edit(name, names, source) {
    if (stored(name)) cluster.update(withParts(stored(name), names, source));
  }

  /** Runs a call that deletes, and judges what it deleted. */
  async function judged(call, ending?) {
    const before = cluster.list(SECRET);
    const result = await call();
    for (const object of before.filter((one) => !isDeleted(one) && isDeleted(cluster.get(one)))) {
      const { namespace, name } = object.metadata;
      // Whatever goes, goes on the word of its own mark, and never while the owner that this names is live.
      const mark = JSON.parse(partOf(object, ANNOTATION));
      expect([partOf(object, UID), partOf(object, NAME)]).toEqual([
        mark.uid,
        `${mark.namespace}_${mark.name}`,
      ]);
      if (mark.uid !== ending?.metadata.uid)
        expect(mark.namespace === 'shop' && owners.has(mark.name)).toBe(false);
      // Without the child label, a copy cannot be told from a child that release 0.1 marked.
      if (copies.includes(placeOf(object))) expect(partOf(object, LABELS[3])).toBeUndefined();
      const real = namespace === 'apps' && children.get(name);
      if (!real) continue;
      reached.add(ending ? 'cleaned up' : 'swept');
      // A live owner's child goes only if it was given back, whole, to an earlier owner.
      if (owners.has(real.owner) && real.owner !== ending?.metadata.name) {
        expect(mark.name).not.toBe(real.owner);
        reached.add('limit: an earlier owner was put back');
      }
      children.delete(name);
    }
    return result;
  }

  const sweep = () => judged(() => dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity }));

  async function cleanUp(ending) {
    const { name, uid } = ending.metadata;
    const problems = await judged(
      () =>
        dependents.finalize(ending, context).then(
          (answer) => (answer ? [answer.message] : []),
          (err) => (err.errors ?? [err]).map(({ message }) => message),
        ),
      ending,
    );
    const labelled = cluster.list(SECRET).filter((one) => partOf(one, UID) === uid);
    if (problems.length > 0) {
      // It waits only for an object in its namespaces that names it twice, and says which.
      const blockers = labelled.filter(
        (one) =>
          (namespaces?.includes(one.metadata.namespace) ?? true) &&
          (partOf(one, NAME) === `shop_${name}` || partOf(one, ANNOTATION)?.includes(uid)),
      );
      for (const problem of problems) {
        const blocker = blockers.find((one) => problem.includes(placeOf(one)));
        expect({ problem, named: Boolean(blocker) }).toEqual({ problem, named: true });
        reached.add(blocker.metadata.namespace === 'tenant' ? 'limit: a forged mark holds' : 'damage holds');
      }
      return;
    }
    if (!namespaces && labelled.some((one) => !copies.includes(placeOf(one))))
      reached.add('a stray is passed');
    cluster.delete(ending);
    owners.delete(name);

    // A child that the handler missed is not lost from sight while it has the label that a sweep selects by.
    const missed = [...children].filter(([, real]) => real.marks.at(-1).owner === uid);
    for (const [which, real] of missed)
      expect(hasWholeMark(stored(which), real.marks.at(-1).marked)).toBe(false);
    const { unclaimed, errors } = await sweep();
    for (const object of missed.map(([which]) => stored(which)).filter(Boolean)) {
      const reported =
        unclaimed.some((ref) => ref.uid === object.metadata.uid) ||
        errors.some(({ message }) => message.includes(placeOf(object)));
      const givenBack = owners.has(dependents.ownerOf(object)?.name);
      if (partOf(object, KIND) && !givenBack) expect(reported).toBe(true);
      reached.add(reported ? 'missed and reported' : 'limit: missed and not seen');
    }
  }

  const actions = {
    mark({ owner: name, child: which }) {
      if (!owners.has(name)) return;
      const marked = dependents.mark(owners.get(name), blank('apps', which));
      (stored(which) ? cluster.update : cluster.create)(marked);
      const marks = [...(children.get(which)?.marks ?? []), { owner: owners.get(name).metadata.uid, marked }];
      children.set(which, { owner: name, marks });
    },
    forge({ owner: name, parts: names, lie, finalizers }) {
      if (!owners.has(name)) return;
      const own = changed(blank('tenant'), { finalizers });
      cluster.create(withParts(own, names, unscoped.mark(changed(owners.get(name), lie), own)));
    },
    copy({ child: which, parts: names, namespace }) {
      if (stored(which))
        copies.push(placeOf(cluster.create(withParts(blank(namespace), names, stored(which)))));
    },
    wipe: ({ child: which, parts: names }) => edit(which, names, blank('apps')),
    putBack({ child: which, parts: names, age }) {
      const marks = children.get(which)?.marks;
      if (marks) edit(which, names, (marks.at(-2 - age) ?? marks[0]).marked);
    },
    force({ owner: name }) {
      if (owners.has(name)) cluster.delete(owners.get(name));
      owners.delete(name);
    },
    restore({ owner: name }) {
      actions.force({ owner: name });
      owners.set(name, bucket(name));
    },
    delete: ({ owner: name }) => owners.has(name) && cleanUp(owners.get(name)),
    sweep,
  };
  return { cluster, actions };
}

test("no mark harms an object other than its own, or a live owner's child", async () => {
  jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  const reached = new Set<string>();
  const property = fc.asyncProperty(
    steps,
    fc.constantFrom(undefined, ['apps']),
    async (story, namespaces) => {
      const { cluster, actions } = play(namespaces, reached);
      for (const [index, name] of CHILDREN.entries()) actions.mark({ owner: OWNERS[index % 3], child: name });
      for (const next of story) await actions[next.type](next);
      // A mark makes us read an owner, and nothing else.
      for (const { verb, kind, namespace } of cluster.requests) {
        if (kind === 'Bucket') expect(verb).toBe('get');
        else
          expect({ kind, inside: namespaces?.includes(namespace) ?? true }).toEqual({
            kind: 'Secret',
            inside: true,
          });
      }
    },
  );
  await fc.assert(property, { ...runs(400), unbiased: true });
  jest.restoreAllMocks();
  expectReached(reached, [
    ...['cleaned up', 'swept', 'damage holds', 'a stray is passed', 'missed and reported'],
    ...['limit: an earlier owner was put back', 'limit: a forged mark holds', 'limit: missed and not seen'],
  ]);
});
