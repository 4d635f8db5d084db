// Another writer that answers each of our writes must not make a handler run without end.
import { reconcileLoop } from 'kube-finalizers';
import { A, B } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { ownLoop } from '../../support/own-loop';
import { takes, tick, timed, useLoop } from './loop-support';

const bed = useLoop();

/** Calls `answer` a moment after each change of what `watched` reads. */
async function neighbour(watched, answer) {
  const informer = bed.cluster.informer(WIDGET);
  let [last, count] = [undefined, 0];
  informer.on('update', (object) => {
    if (watched(object) !== last) setTimeout(answer, 5, object, ++count);
    last = watched(object);
  });
  await informer.start();
}

describe.each([
  ['`reconcileLoop`', reconcileLoop],
  ["a loop of the user's own", ownLoop],
])('under %s', (_name, start) => {
  async function runsIn10s(handler, options?) {
    const a = timed(handler);
    const { finalize } = bed.registry({ [A]: a }, options);
    bed.loops.push(start(bed.cluster.informer(WIDGET), finalize, { onError: bed.onError }));
    await tick(10_000);
    return a.times.length;
  }
  const failsDifferently = (_object, { attempt }) =>
    takes(5)().then(() => ({ err: 'no', message: `request ${attempt}` }));

  test.each([true, false])(
    'a failing key whose message changes runs a few times, with `paced: %s`',
    async (paced) => {
      bed.deleted('n', [A]);
      expect(await runsIn10s(failsDifferently, { paced })).toBeLessThan(20);
    },
  );

  test.each([true, false])(
    'so it does beside one who annotates each report, with `paced: %s`',
    async (paced) => {
      bed.deleted('n', [A]);
      const annotationsOf = (object) => bed.cluster.get(object).metadata.annotations;
      await neighbour(
        ({ metadata }) => metadata.annotations?.[`pending.${A}`],
        (object, count) => bed.edit(object, { annotations: { ...annotationsOf(object), seen: `${count}` } }),
      );
      expect(await runsIn10s(failsDifferently, { paced })).toBeLessThan(30);
    },
  );

  test('a waiting key runs a few times beside one who answers each status with another', async () => {
    bed.deleted('n', [A, B]);
    await neighbour(
      ({ status }) => status?.ours,
      (object, theirs) => bed.change(object, { status: { ...bed.cluster.get(object).status, theirs } }),
    );
    const runs = await runsIn10s(
      (_object, { attempt, setStatus }) => (setStatus({ ours: attempt }), { requeueAfterMs: 60_000 }),
    );
    expect(runs).toBeLessThan(12);
  });
});
