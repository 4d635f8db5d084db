import { reconcileLoop, withFinalizer, withFinalizers } from 'kube-finalizers';
import { until } from '../support/until';
import { A, B, C, done, skipAhead, throws, waits } from './world';

/** The wrappers and the loop together, under an informer. */
export function operator(world) {
  let loop;
  afterEach(() => loop?.stop());
  const wrap = (key, apply, cleanup = done) =>
    withFinalizer({ client: world.client, key, apply, cleanup, onError: done });

  test('applies only once the key is stored, and on the stored copy', async () => {
    const object = await world.create();
    const apply = jest.fn();
    const reconcile = wrap(A, apply);
    const heal = world.on('patch', { answer: 403 });
    expect([(await reconcile(object)).err.code, apply.mock.calls]).toEqual(['FORBIDDEN', []]);
    heal();
    skipAhead(500);
    expect(await reconcile(object)).toBeUndefined();
    expect(apply.mock.calls).toEqual([[await world.get(object)]]);
  });

  test('builds nested wrappers outside in, and tears them down last to first', async () => {
    const log = [];
    const step = (name) => (object) =>
      void log.push(`${name} ${object.metadata.finalizers.map((key) => key[0]).join('')}`);
    const reconcile = wrap(
      A,
      [step('prepare'), wrap(B, step('apply b'), step('clean b')), wrap(C, step('apply c'), step('clean c'))],
      step('clean a'),
    );
    const object = await world.create();
    await reconcile(object);
    expect(await reconcile(await world.delete(object))).toMatchObject({ state: 'finalized', requeue: false });
    expect(log).toEqual(['prepare a', 'apply b ab', 'apply c abc', 'clean c abc', 'clean b ab', 'clean a a']);
  });

  test('holds the outer cleanup, and a stale live copy, while an inner key stays', async () => {
    const [apply, outer] = [jest.fn(), jest.fn()];
    const reconcile = wrap(
      A,
      [apply, wrap(B, apply, jest.fn().mockReturnValueOnce({ requeueAfterMs: 900 }))],
      outer,
    );
    const object = await world.create({ finalizers: [A, B] });
    const terminating = await world.delete(object);
    expect(await reconcile(terminating)).toMatchObject({ requeue: true, requeueAfterMs: 900 });
    expect(await reconcile(object)).toMatchObject({ proceed: false, requeue: true });
    expect(outer).not.toHaveBeenCalled();
    skipAhead(900);
    await reconcile(terminating);
    expect(await reconcile(object)).toMatchObject({ proceed: false, requeue: false });
    expect([apply.mock.calls, outer.mock.calls.length]).toEqual([[], 1]);
  });

  test('keeps the order when the outer registry is the one to find a stale copy terminating', async () => {
    const object = await world.create({ finalizers: [A, B] });
    await world.delete(object);
    const outer = jest.fn();
    const answer = await withFinalizers(
      world.registry({ [A]: outer, [C]: done }),
      wrap(B, throws, waits),
    )(object);
    expect([answer.pending, outer.mock.calls]).toMatchObject([[{ key: B, reason: 'waiting' }], []]);
  });

  test('refuses a wrapper that is hidden in a plain apply, even if its answer is ignored', async () => {
    const inner = wrap(B, done);
    const other = await world.create({ name: 'other' });
    const reconcile = wrap(A, async (object) => {
      await world.get(object);
      await inner(other);
      await inner({ ...object });
    });
    const object = await world.create();
    expect((await reconcile(object)).err).toMatchObject({
      code: 'HIDDEN_WRAPPER',
      message: expect.stringContaining('List it'),
    });
    expect([await world.keys(object), await world.keys(other)]).toEqual([[A], [B]]);
  });

  test('finishes, from the first list, every object that was deleted while the controller was down', async () => {
    const objects = [];
    for (const name of ['a', 'b', 'c'])
      objects.push(await world.delete(await world.create({ name, finalizers: [A] })));
    const [cleanup, onGone] = [jest.fn(), jest.fn()];
    loop = reconcileLoop(world.informer(), wrap(A, throws, cleanup), { onGone });
    await until(() => onGone.mock.calls.length === 3);
    expect([cleanup.mock.calls.length, await Promise.all(objects.map(world.get))]).toEqual([
      3,
      [undefined, undefined, undefined],
    ]);
  });

  test('takes the key off an object that leaves the class of the controller', async () => {
    const cleanup = jest.fn();
    const when = (object) => object.metadata.labels.class === 'ours';
    loop = reconcileLoop(
      world.informer(),
      withFinalizer({ client: world.client, key: A, when, unmatched: 'cleanup', apply: done, cleanup }),
    );
    const object = await world.create({ labels: { class: 'ours' } });
    await until(async () => (await world.keys(object)).length === 1);
    await world.edit(object, { metadata: { labels: { class: 'theirs' } } });
    await until(async () => (await world.keys(object)).length === 0);
    expect(cleanup).toHaveBeenCalledTimes(1);
  });

  test('runs a handler at the pace of the backoff although its message, status and condition change every time', async () => {
    await world.terminating([A]);
    const started = [];
    const cleanup = (_object, { attempt, setStatus }) => {
      started.push(performance.now());
      setStatus({ attempt });
      return { err: 'no', message: `request id ${attempt}` };
    };
    const reconcile = withFinalizer({
      client: world.client,
      key: A,
      condition: 'Stuck',
      apply: done,
      cleanup,
    });
    loop = reconcileLoop(world.informer(), reconcile, { onError: done });
    await until(() => started.length >= 2);
    expect(started[1] - started[0]).toBeGreaterThan(490);
  });
}
