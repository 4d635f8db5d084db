import { reconcileLoop, withFinalizer, withFinalizers } from 'kube-finalizers';
import { gate, until } from '../support/until';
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

  test('names the key of a registry that is called only inside a plain apply, when the object is deleted', async () => {
    const [hidden, onError, cleanup] = [world.registry({ [B]: done }), jest.fn(), jest.fn()];
    const reconcile = withFinalizers(world.registry({ [A]: cleanup }, { onError }), hidden.finalize);
    const object = await world.create();
    await reconcile(object);
    const deleted = await world.delete(object);
    const named = { code: 'HIDDEN_WRAPPER', message: expect.stringContaining(B) };
    for (let call = 0; call < 2; call++) expect((await reconcile(deleted)).err).toMatchObject(named);
    expect({ told: onError.mock.calls.map(([err]) => err), runs: cleanup.mock.calls }).toMatchObject({
      told: [named],
      runs: [],
    });

    await hidden.finalize(deleted);
    expect(await reconcile(deleted)).toMatchObject({ state: 'finalized' });
  });

  test.each([
    ['cleanup', []],
    ['keep', []],
    ['drop', ['plain']],
  ])(
    "with `unmatched: '%s'`, an object that gets no key gets the plain steps %j",
    async (unmatched, steps) => {
      const applied = [];
      const apply = [() => void applied.push('plain'), wrap(B, () => void applied.push('inner'))];
      const object = await world.create();
      await withFinalizer({
        client: world.client,
        key: A,
        when: () => false,
        unmatched,
        apply,
        cleanup: done,
      })(object);
      expect({ applied, keys: await world.keys(object) }).toEqual({
        applied: [...steps, 'inner'],
        keys: [B],
      });
    },
  );

  test('refuses two registries of one reconcile that share a key, before the second provisions', async () => {
    const [second, cleanup, onError] = [jest.fn(), jest.fn(), jest.fn()];
    const [one, other] = [0, 1].map(() => world.registry({ [A]: cleanup }, { onError }));
    let last;
    loop = reconcileLoop(world.informer(), async (copy) => {
      const first = await one.finalize(copy);
      const result = await other.finalize(first.object);
      if (result.proceed) second();
      last = { state: first.state, code: result.err?.code };
    });
    const object = await world.create();
    await until(() => last);
    await world.delete(object);
    await until(() => last.state !== 'live');
    expect({ last, provisioned: second.mock.calls, cleaned: cleanup.mock.calls }).toEqual({
      last: { state: 'finalizing', code: 'DUPLICATE_KEY' },
      provisioned: [],
      cleaned: [],
    });
    expect(onError.mock.calls[0][0].message).toContain(`${A} is claimed by two registries in one reconcile`);
  });

  test('aborts a handler whose key is forced away, and serves a new object of that name', async () => {
    const [started, applied] = [gate(), gate()];
    // It ignores its signal.
    const cleanup = (_object, { signal }) => (started.open(signal), applied);
    const object = await world.terminating([A]);
    loop = reconcileLoop(
      world.informer(),
      withFinalizers(world.registry({ [A]: [cleanup, { timeoutMs: 600_000 }] }), () => applied.open()),
    );
    const signal = await started;
    await world.destroy(object);
    await world.create();
    await applied;
    expect(signal.reason).toMatchObject({ code: 'ABORTED' });
  });

  test("does not clean up an object that the reconcile's own check puts on hold while it waits in line", async () => {
    const objects = {};
    for (const name of 'abc')
      objects[name] = await world.delete(await world.create({ name, finalizers: [A] }));
    const [release, cleaned, queued] = [gate(), [], new Set()];
    const handler = ({ metadata }) => (cleaned.push(metadata.name), release);
    const { finalize } = world.registry({ [A]: [handler, { concurrency: 1 }] });
    loop = reconcileLoop(world.informer(), async (copy) => {
      if (copy.metadata.labels?.hold) return;
      const { pending } = await finalize(copy);
      if (pending[0]?.message.startsWith('waits for a slot')) queued.add(copy.metadata.name);
    });
    await until(() => queued.size === 2);
    const [held, free] = queued;
    await world.edit(objects[held], { metadata: { labels: { hold: 'yes' } } });
    release.open();
    await until(() => cleaned.includes(free));
    await loop.stop();
    expect({ cleaned: cleaned.includes(held), keys: await world.keys(objects[held]) }).toEqual({
      cleaned: false,
      keys: [A],
    });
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
