// The reply to a call's last write, that of its report, can show something new.
import { A, B, codesOf, done, throws, waits } from '../../behaviour/world';
import { useLoop } from '../controller/loop-support';

const bed = useLoop();
const beforeNextPatch = (before, more = {}) =>
  bed.cluster.inject({ verb: 'patch', times: 1, before, ...more });
const stripKeys = (object) =>
  bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, finalizers: [] } });

test('a `when` that has broken meanwhile is reported', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const when = ({ spec }) => spec !== 'bad' || throws();
  beforeNextPatch(() => bed.change(object, { spec: 'bad' }));
  const result = await bed
    .registry({ [A]: waits, [B]: [waits, { when, unmatched: 'keep' }] })
    .finalize(object);
  expect(result.err.errors).toMatchObject([{ code: 'WHEN_FAILED', key: B }]);
});

test('a refused removal is no error if the object has gone meanwhile', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  beforeNextPatch(() => stripKeys(object), { answer: 403 });
  const result = await bed.registry({ [A]: done }).finalize(object);
  expect({ state: result.state, requeue: result.requeue, codes: codesOf(result) }).toEqual({
    state: 'gone',
    requeue: false,
  });
});

test('a live object that has lost a key meanwhile does not proceed', async () => {
  const object = bed.create('n', [A, B]);
  const { finalize } = bed.registry({ [A]: [waits, { when: () => false, unmatched: 'cleanup' }], [B]: done });
  beforeNextPatch(() => bed.change(object, { metadata: { ...object.metadata, finalizers: [A] } }));
  expect(await finalize(object)).toMatchObject({ proceed: false, requeueAfterMs: 100 });
});
