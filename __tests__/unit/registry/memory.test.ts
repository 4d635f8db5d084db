import { createFinalizers } from 'kube-finalizers';
import { terminating } from 'kube-finalizers/testing';
import { A, waits } from '../../behaviour/world';

test('remembers 50,000 objects, then forgets the oldest and tells observers', async () => {
  const cleared = [];
  const finalizers = createFinalizers({
    observe: ({ type, object }) => type === 'cleared' && cleared.push(object.uid),
  });
  finalizers.register(A, waits);
  const live = (index) => ({ metadata: { name: 'n', uid: `u${index}`, finalizers: [A] } });
  for (let index = 0; index < 50_000; index++) await finalizers.finalize(terminating(live(index)));
  expect([(await finalizers.finalize(live(0))).proceed, cleared]).toEqual([false, []]);

  await finalizers.finalize(terminating(live(1)));
  await finalizers.finalize(terminating(live(50_000)));
  expect([
    (await finalizers.finalize(live(0))).proceed,
    (await finalizers.finalize(live(1))).proceed,
  ]).toEqual([true, false]);
  expect([cleared.length, cleared[0], cleared[1]]).toEqual([500, 'u0', 'u2']);
});
