// Under the loop a handler outlasts its call, and the registry goes on by itself. The reconcile's own checks still count.
import { AsyncLocalStorage } from 'node:async_hooks';
import { withFinalizers } from 'kube-finalizers';
import { A, B, done, throws } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { manualInformer, takes, tick, timed, untilAborted, useLoop } from './loop-support';

const bed = useLoop();
const namesOf = (handler) => handler.mock.calls.map(([{ metadata }]) => metadata.name).join('');
const SWITCHED_OFF = { when: () => false, unmatched: 'cleanup' };

describe('a slow handler', () => {
  test('goes on after its call has returned `waiting`, and the keys after it need no reconcile', async () => {
    const [object, informer] = [bed.deleted('n', [A, B]), manualInformer()];
    const results = [];
    const { finalize } = bed.registry({ [A]: takes(5000), [B]: [done, { after: [A] }] });
    await bed.start(async (copy) => void results.push(await finalize(copy)), { informer });
    informer.emit('add', bed.cluster.get(object));
    await tick(1000);
    expect(results).toMatchObject([{ requeue: true, pending: [{ key: A, reason: 'waiting' }, { key: B }] }]);
    await tick(4000);
    expect({ keys: bed.keys(object), calls: results.length }).toEqual({ calls: 1 });
  });

  test('keeps no worker from a new object for more than a second', async () => {
    bed.many(4, [A]);
    const { finalize } = bed.registry({ [A]: [takes(600_000), { timeoutMs: 3_600_000 }] });
    await bed.start(finalize, { concurrency: 4 });
    const object = bed.create();
    await tick(1000);
    expect(bed.keys(object)).toEqual([A]);
  });

  test("keeps the reconcile's next registry waiting for no more than a second", async () => {
    const object = bed.deleted('n', [A, B]);
    const [one, other] = [bed.registry({ [A]: takes(20_000) }), bed.registry({ [B]: done })];
    await bed.start(async (copy) => other.finalize((await one.finalize(copy)).object));
    await tick(1000);
    expect(bed.keys(object)).toEqual([A]);
  });

  test("is followed by one that has the call's signal, and the async context of a call for its own object", async () => {
    for (const name of 'ab') bed.deleted(name, [A, B]);
    const [span, caller, started] = [new AsyncLocalStorage(), new AbortController(), []];
    const notes = (work) => (object, context) => (
      started.push([object.metadata.name, span.getStore()]),
      work(object, context)
    );
    const last = jest.fn(untilAborted);
    const { finalize } = bed.registry({
      [A]: [notes(takes(2000)), { concurrency: 1 }],
      [B]: [notes(last), { after: [A] }],
    });
    const informer = manualInformer();
    await bed.start((copy) => span.run(copy.metadata.name, finalize, copy, { signal: caller.signal }), {
      informer,
    });
    for (const name of 'ab')
      informer.emit(
        'add',
        bed.cluster.list(WIDGET).find(({ metadata }) => metadata.name === name),
      );
    await tick(4000);
    caller.abort('enough');
    expect({
      started: started.sort(),
      reasons: last.mock.calls.map(([, { signal }]) => signal.reason),
    }).toEqual({
      started: [...'aabb'].map((name) => [name, name]),
      reasons: ['enough', 'enough'],
    });
  });

  test('has its signal aborted when a person removes its key, and is reported as skipped', async () => {
    const [object, a] = [bed.deleted('n', [A, B]), jest.fn(untilAborted)];
    await bed.start(bed.registry({ [A]: a }).finalize);
    await tick(2000);
    bed.edit(object, { finalizers: [B] });
    await tick();
    expect({
      aborted: a.mock.calls[0][1].signal.aborted,
      skipped: bed.told('skipped'),
      errors: bed.onError.mock.calls,
    }).toEqual({
      aborted: true,
      skipped: [A],
      errors: [],
    });
  });
});

describe.each([
  ['is prompt', true],
  ['lags', false],
])('an object that the reconcile puts on hold, while the informer %s,', (_name, isPrompt) => {
  let informer;
  const show = (object) => informer.emit('update', bed.cluster.get(object));
  const set = (object, fields) => (bed.change(object, fields), isPrompt && show(object));

  async function start(keys, objects) {
    informer = manualInformer();
    const { finalize } = bed.registry(keys);
    await bed.start((copy) => (copy.spec?.hold || copy.status?.hold ? undefined : finalize(copy)), {
      informer,
    });
    objects.forEach(show);
    await tick(1000);
  }

  test.each(['spec', 'status'])('by its %s, is not cleaned up when its turn in line comes', async (field) => {
    const [a, objects] = [timed(takes(5000)), [...'abc'].map((name) => bed.deleted(name, [A]))];
    await start({ [A]: [a, { concurrency: 1 }] }, objects);
    set(objects[1], { [field]: { hold: true } });
    await tick(600_000);
    expect(namesOf(a)).toBe('ac');

    bed.change(objects[1], { [field]: {} });
    show(objects[1]);
    await tick();
    expect(namesOf(a)).toBe('acb');
  });

  test('has no later key started when the running one ends', async () => {
    const [object, b] = [bed.deleted('n', [A, B]), jest.fn()];
    await start({ [A]: takes(5000), [B]: [b, { after: [A] }] }, [object]);
    set(object, { spec: { hold: true } });
    await tick(600_000);
    expect({ runs: b.mock.calls, keys: bed.keys(object) }).toEqual({ runs: [], keys: [B] });
  });
});

test('a hold is respected also in the field of the status that the running handler sets', async () => {
  const [object, b] = [bed.deleted('n', [A, B], { status: { deletion: {} } }), jest.fn()];
  const a = (_object, { setStatus }) => takes(5000)().then(() => setStatus({ deletion: { saved: true } }));
  const { finalize } = bed.registry({ [A]: a, [B]: [b, { after: [A] }] });
  await bed.start((copy) => (copy.status.deletion.hold ? undefined : finalize(copy)));
  await tick(2000);
  bed.change(object, { status: { deletion: { hold: true } } });
  await tick(600_000);
  expect({ runs: b.mock.calls, keys: bed.keys(object) }).toEqual({ runs: [], keys: [B] });
});

test('a key that `when` drops while its handler runs holds up later keys until that has answered', async () => {
  const [object, b] = [bed.deleted('n', [A, B], { spec: 'on' }), timed(done)];
  const options = { when: ({ spec }) => spec === 'on', unmatched: 'drop' };
  await bed.start(bed.registry({ [A]: [takes(5000), options], [B]: [b, { after: [A] }] }).finalize);
  await tick(2000);
  bed.change(object, { spec: 'off' });
  await tick(10_000);
  expect(b.times).toEqual([5000]);
});

test('a registry that each reconcile makes anew starts nothing beside the last one, and says why', async () => {
  const [object, a] = [bed.deleted('n', [A]), timed(takes(5000))];
  await bed.start((copy) => bed.registry({ [A]: a }).finalize(copy));
  await tick(2000);
  bed.change(object, { status: { seen: true } });
  await tick(10_000);
  expect({ runs: a.times, left: bed.holding(A) }).toEqual({ runs: [0], left: 0 });
  expect(bed.onError.mock.calls[0][0].message).toContain('outside the reconcile');
});

test('every retry goes through the reconcile', async () => {
  bed.deleted('n', [A, B]);
  const [a, b] = [timed(throws), timed(takes(5000))];
  const { finalize } = bed.registry({ [A]: a, [B]: b });
  const reconcile = jest.fn().mockImplementationOnce(finalize);
  await bed.start(reconcile);
  await tick(60_000);
  expect({ runs: a.times, left: bed.holding(B) }).toEqual({ runs: [0], left: 0 });
});

test.each([0, 20])(
  'an object whose status changes non-stop still gets its turn in a line that never ends, with requests of %i ms',
  async (latencyMs) => {
    bed.cluster.inject({ verb: 'get', before: () => latencyMs && takes(latencyMs)() });
    bed.deleted('first', [A]);
    const restless = bed.deleted('restless', [A]);
    const a = timed(takes(1000));
    await bed.start(bed.registry({ [A]: [a, { concurrency: 1 }] }).finalize);
    const hasRun = () => namesOf(a).includes('restless');
    for (let count = 0; count < 1000 && !hasRun(); count++) {
      if (count % 50 === 0) bed.deleted(`w${count}`, [A]);
      bed.change(restless, { status: { count } });
      await tick(10);
    }
    expect(hasRun()).toBe(true);
  },
);

describe('`proceed`', () => {
  test("is false while a live object's cleanup runs or is in line, and `apply` follows by itself", async () => {
    for (const name of 'ab') bed.create(name, [A]);
    const apply = timed(done);
    await bed.start(
      withFinalizers(bed.registry({ [A]: [takes(5000), { ...SWITCHED_OFF, concurrency: 1 }] }), apply),
    );
    await tick(10_000);
    const firstFor = (name) =>
      apply.times[apply.mock.calls.findIndex(([{ metadata }]) => metadata.name === name)];
    expect({ a: firstFor('a'), b: firstFor('b') }).toEqual({ a: 5000, b: 10_000 });
  });

  test('stays false until a cleanup ends that the object no longer wants', async () => {
    const [object, apply] = [bed.create('n', [A]), timed(done)];
    const options = { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' };
    await bed.start(withFinalizers(bed.registry({ [A]: [takes(5000), options] }), apply));
    await tick(2000);
    bed.change(object, { spec: 'on' });
    await tick(3000);
    expect({ first: apply.times[0], keys: bed.keys(object) }).toEqual({ first: 5000, keys: [A] });
  });
});
