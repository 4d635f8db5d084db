// Which of a call's writes count towards a fight over an object's keys. rewrites.test.ts has the backoff itself.
import { A, B, codesOf, done } from '../../behaviour/world';
import { useLoop } from '../controller/loop-support';

const bed = useLoop();
const withKeys = (object, finalizers) =>
  bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, finalizers } });

test('a key that we remove ourselves is added again at once, however often', async () => {
  const object = bed.create();
  const { finalize } = bed.registry({
    [A]: [done, { when: ({ spec }) => spec === 'on', unmatched: 'drop' }],
  });
  const added = [];
  for (let round = 0; round < 6; round++) {
    added.push(...(await finalize(bed.change(object, { spec: 'on' }))).added);
    await finalize(bed.change(object, { spec: 'off' }));
  }
  expect(added).toEqual(Array(6).fill(A));
});

test('without a client, a key is added each time that the caller has not stored it', async () => {
  const object = bed.create();
  const { finalize } = bed.registry({ [A]: done }, { client: undefined });
  const added = [];
  for (let call = 0; call < 6; call++) added.push(...(await finalize(object)).added);
  expect(added).toEqual(Array(6).fill(A));
});

test('the removal of a retired key does not end a fight over another', async () => {
  const object = bed.create();
  const finalizers = bed.registry({ [A]: done });
  finalizers.retire(B);
  for (const keys of [[], [], [], [], [A, B]]) await finalizers.finalize(withKeys(object, keys));
  expect(codesOf(await finalizers.finalize(withKeys(object, [])))).toEqual(['CONFLICT']);
});

test("adding a key does not delay the first removal of the key's former name", async () => {
  const { finalize } = bed.registry({ [A]: [done, { formerly: [B] }] });
  const { object } = await finalize(bed.create());
  expect((await finalize(withKeys(object, [A, B]))).removed).toEqual([B]);
});
