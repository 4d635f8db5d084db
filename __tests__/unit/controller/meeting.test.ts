// Where two features meet: nested wrappers and batchers, `pause` and giving up, slots and failures.
import { withFinalizers } from 'kube-finalizers';
import { A, B, C, done, throws } from '../../behaviour/world';
import { batcher } from '../../support/routes';
import { manualInformer, takes, tick, timed, useLoop } from './loop-support';

const bed = useLoop();
const byLabel = ({ metadata }) => (metadata.labels?.protected ? { message: 'it is protected' } : undefined);
const label = (object, labels) => bed.edit(object, { labels });
const never = () => new Promise(() => undefined);

describe('nested wrappers whose registries are behind a batcher', () => {
  let order, route;
  beforeEach(() => ([order, route] = [[], batcher(takes(10))]));
  const registry = (key, options?) => bed.registry({ [key]: () => void order.push(key) }, options);
  const batched = ({ finalize }) => ({ finalize: (object) => route(() => finalize(object)) });

  test.each([
    ['without', undefined],
    ['with', byLabel],
  ])('clean up the object whose first call started the batcher, %s `pause`', async (_name, pause) => {
    const [object, apply] = [bed.create(), jest.fn()];
    await bed.start(
      withFinalizers(batched(registry(A, { pause })), withFinalizers(batched(registry(B)), apply)),
    );
    await tick(1000);
    bed.cluster.delete(object);
    await tick(1000);
    expect({ order, keys: bed.keys(object) }).toEqual({ order: [B, A], keys: undefined });
  });

  test('keep their order when a live copy turns out to be stale', async () => {
    void route(done);
    const stale = bed.create('n', [A]);
    bed.change(stale, { metadata: { ...stale.metadata, finalizers: [A, B] } });
    bed.cluster.delete(stale);
    const outer = registry(A);
    outer.register(C, done);
    void withFinalizers(batched(outer), withFinalizers(batched(registry(B)), done))(stale);
    await tick(1000);
    expect(order).toEqual([B, A]);
  });

  test('give `apply` the very object that they were given', async () => {
    const [object, apply] = [bed.create('n', [A, B]), jest.fn()];
    void withFinalizers(batched(registry(A)), withFinalizers(batched(registry(B)), apply))(object);
    await tick(100);
    expect(apply.mock.calls[0][0]).toBe(object);
  });

  test('stay paused in a call that the decorator has stopped waiting for', async () => {
    const object = bed.deleted('n', [A, B]);
    label(object, { protected: 'yes' });
    const inner = registry(B);
    const impatient = { ...inner, finalize: (copy) => (void batched(inner).finalize(copy), throws()) };
    await withFinalizers(
      registry(A, { pause: byLabel }),
      withFinalizers(impatient, done),
    )(bed.cluster.get(object));
    await tick(100);
    expect({ order, pending: bed.told('pending') }).toEqual({ order: [], pending: [B] });
  });

  test('leave a later call through the batcher outside the nest', async () => {
    const [outer, object] = [registry(A), bed.create()];
    void withFinalizers(batched(outer), withFinalizers(registry(B), done))(object);
    await tick(100);
    bed.cluster.delete(object);
    void batched(outer).finalize(bed.cluster.get(object));
    await tick(100);
    expect(order).toEqual([A]);
  });

  test('report a passed delete once, under two wrappers that can pause', async () => {
    const informer = manualInformer();
    const inner = withFinalizers(batched(registry(C)), done);
    const middle = withFinalizers(registry(B, { pause: byLabel }), inner);
    await bed.start(withFinalizers(registry(A, { pause: byLabel }), middle), { informer });
    const last = bed.create('n', [A, B, C]);
    for (const event of ['add', 'update', 'delete']) {
      informer.emit(event, structuredClone(last));
      await tick(100);
    }
    expect(bed.told('skipped').sort()).toEqual([A, B, C]);
  });
});

describe('giving up with `pause`', () => {
  test('keeps the key if the object was paused during its last, quick run', async () => {
    const object = bed.deleted('n', [A]);
    const a = () => takes(800)().then(throws);
    await bed.start(bed.registry({ [A]: [a, { giveUpAfterMs: 0 }] }, { pause: byLabel }).finalize);
    label(object, { protected: 'yes' });
    await tick(2000);
    expect(bed.keys(object)).toEqual([A]);
  });

  test('still happens after a pause, for a handler that never ends', async () => {
    const object = bed.deleted('n', [A, B]);
    const keys = {
      [A]: [never, { timeoutMs: 100, giveUpAfterMs: 10_000 }],
      [B]: () => ({ requeueAfterMs: 1000 }),
    };
    await bed.start(bed.registry(keys, { pause: byLabel }).finalize);
    await tick(2000);
    label(object, { protected: 'yes' });
    await tick(2000);
    label(object, {});
    await tick(9000);
    expect(bed.keys(object)).toEqual([A, B]);
    await tick(2000);
    expect(bed.keys(object)).toEqual([B]);
  });
});

test('says that the slots are stuck also for a key that has run before', async () => {
  const object = bed.deleted('first', [A]);
  bed.deleted('hangs', [A]);
  const a = ({ metadata }) => (metadata.name === 'hangs' ? never() : { requeueAfterMs: 1000 });
  await bed.start(bed.registry({ [A]: [a, { timeoutMs: 100, concurrency: 1 }] }).finalize);
  await tick(5000);
  expect(bed.cluster.get(object).metadata.annotations[`pending.${A}`]).toContain('ignored its timeout');
});

test("keeps a failed request's backoff, though a slot comes free for another key", async () => {
  bed.deleted('first', [A]);
  bed.deleted('second', [A, B]);
  const before = jest.fn();
  bed.cluster.inject({ verb: 'get', name: 'second', times: 100, answer: 403, before });
  await bed.start(bed.registry({ [A]: [takes(200), { concurrency: 1 }], [B]: done }).finalize);
  await tick(400);
  expect(before).toHaveBeenCalledTimes(1);
});

test('backs off when the read for `pause` fails beside a slow handler', async () => {
  const object = bed.deleted('n', [A, B]);
  const keys = { [A]: takes(25_000), [B]: () => ({ requeueAfterMs: 1000 }) };
  await bed.start(bed.registry(keys, { pause: byLabel }).finalize);
  label(object, { protected: 'yes' });
  await tick(2000);
  const before = jest.fn();
  bed.cluster.inject({ verb: 'get', times: 100, answer: 403, before });
  await tick(7000);
  expect(before).toHaveBeenCalledTimes(3);
});

test("passes on a nested mock's requeue, though its result has no object", async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const finalize = () => Promise.resolve({ requeue: true, requeueAfterMs: 700 });
  const wrapper = withFinalizers(bed.registry({ [A]: done }), withFinalizers({ finalize }, done));
  expect(await wrapper(object)).toEqual({ requeue: true, requeueAfterMs: 700 });
});

test('a retired key on a paused, live object is looked at only as often as the pause is', async () => {
  bed.edit(bed.create('n', [A, B]), { labels: { protected: 'yes' } });
  const [finalizers, apply] = [bed.registry({ [A]: done }, { pause: byLabel }), jest.fn()];
  finalizers.retire(B);
  await bed.start(withFinalizers(finalizers, apply));
  await tick(1000);
  apply.mockClear();
  await tick(60_000);
  expect(apply).toHaveBeenCalledTimes(12);
});

test("a saved manifest's explanation is cleared also if a rename has just put that off", async () => {
  const object = bed.edit(bed.create('n', [A, C]), {
    annotations: { [`pending.${A}`]: 'waiting: long ago' },
  });
  await bed.start(bed.registry({ [A]: done, [B]: [done, { formerly: [C] }] }).finalize);
  await tick(60_000);
  expect(bed.cluster.get(object).metadata.annotations?.[`pending.${A}`]).toBeUndefined();
});

test("a wrapper's cleanup starts only when its `apply` has ended", async () => {
  const [object, cleanup] = [bed.create('n', [A]), timed(done)];
  const wrapper = withFinalizers(bed.registry({ [A]: cleanup }), takes(1500));
  void wrapper(object);
  await tick(500);
  bed.cluster.delete(object);
  void wrapper(bed.cluster.get(object));
  await tick(5000);
  expect(cleanup.times).toEqual([1500]);
});

test('`apply` gets the outer key that a newer copy needs, if an inner registry has brought that copy', async () => {
  const stale = bed.create('n', undefined, { spec: 'off' });
  bed.change(stale, { spec: 'on' });
  const outer = bed.registry({ [A]: [done, { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' }] });
  const apply = jest.fn();
  const wrapper = withFinalizers(outer, withFinalizers(bed.registry({ [B]: done }), apply));
  await wrapper(stale);
  await wrapper(bed.cluster.get(stale));
  expect(apply.mock.calls[0]).toMatchObject([{ spec: 'on', metadata: { finalizers: [B, A] } }]);
});
