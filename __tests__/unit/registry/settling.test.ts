// What one call leaves behind for the next.
import { A, B, codesOf, done, hangs, throws, waits, X } from '../../behaviour/world';
import { inTurn, tick, useLoop } from '../controller/loop-support';

const bed = useLoop();
const WAITING = { requeueAfterMs: 60_000 };
const ALWAYS_OFF = { when: () => false, unmatched: 'cleanup' };
const terminating = (keys) => bed.cluster.get(bed.deleted('n', keys));
const verbs = () => bed.requests().map(({ verb, kind }) => (kind === 'Event' ? 'event' : verb));

test('a refused removal stays the error of a call that comes early', async () => {
  const { finalize } = bed.registry({ [A]: done }, { paced: true });
  bed.cluster.inject({ verb: 'update', answer: 403, times: 1 });
  const { object } = await finalize(terminating([A]));
  expect(codesOf(await finalize(object))).toEqual(['FORBIDDEN']);
});

test('an `after` that names no key stays the error of a call that comes early', async () => {
  const { finalize } = bed.registry({ [A]: [done, { after: [B], afterExternal: [X] }] }, { paced: true });
  const first = await finalize(terminating([A, X]));
  const early = await finalize(first.object);
  expect([codesOf(first), codesOf(early)]).toEqual([['UNKNOWN_KEY'], ['UNKNOWN_KEY']]);
});

test('a cleanup whose removal was throttled counts as finished for one more call only', async () => {
  const object = bed.create('n', [A, B]);
  const a = jest.fn();
  const { finalize } = bed.registry({
    [A]: [a, { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' }],
    [B]: [waits, ALWAYS_OFF],
  });
  bed.cluster.inject({ verb: 'patch', answer: 429, retryAfterMs: 60_000, times: 1 });
  await finalize(object);
  await tick(60_000);
  for (const spec of ['off', 'on', 'off']) await finalize(bed.change(object, { spec }));
  expect({ runs: a.mock.calls.length, keys: bed.keys(object) }).toEqual({ runs: 2, keys: [B] });
});

test('early runs that set no status do not delay the first that does', async () => {
  const object = terminating([A]);
  const { finalize } = bed.registry({
    [A]: (_object, { attempt, setStatus }) => (attempt === 8 && setStatus({ attempt }), WAITING),
  });
  for (let call = 0; call < 8; call++) await finalize(object);
  expect(bed.cluster.get(object).status).toEqual({ attempt: 8 });
});

test("a live cleanup's status waits for the key's next run, once the object is found to be deleted", async () => {
  const object = bed.create('n', [A, B, X]);
  const stored = [];
  const a = inTurn((_object, { setStatus }) => (bed.cluster.delete(object), setStatus({ a: 'off' })), done);
  const b = inTurn(
    (_object, { setStatus }) => setStatus({ b: 'off' }),
    () => void stored.push(bed.cluster.get(object).status),
  );
  await bed.registry({ [A]: [a, ALWAYS_OFF], [B]: [b, ALWAYS_OFF] }).finalize(object);
  stored.push(bed.cluster.get(object).status);
  expect(stored).toEqual([{ a: 'off' }, { a: 'off', b: 'off' }]);
});

test('a failure that repeats is counted in its Event', async () => {
  const { finalize } = bed.registry({ [A]: throws }, { events: 'problems' });
  await finalize((await finalize(terminating([A]))).object);
  await tick();
  expect(bed.cluster.list({ apiVersion: 'v1', kind: 'Event' })).toMatchObject([{ count: 2 }]);
});

test("a loop's `enqueue` does not make a key due for a later direct call", async () => {
  const object = terminating([A]);
  const a = jest.fn(() => WAITING);
  const { finalize } = bed.registry({ [A]: a }, { paced: true });
  await bed.start(finalize);
  bed.loop.enqueue(object.metadata);
  await tick();
  await finalize(bed.cluster.get(object));
  expect(a).toHaveBeenCalledTimes(2);
});

test('no explanation is taken back from an object that has gone', async () => {
  const { finalize } = bed.registry({ [A]: waits });
  const { object } = await finalize(terminating([A]));
  bed.change(object, { metadata: { ...object.metadata, finalizers: [] } });
  const before = verbs().length;
  const { state } = await finalize(object);
  expect({ state, requests: verbs().slice(before) }).toEqual({ state: 'gone', requests: ['get'] });
});

test("no explanation is taken back on the word of the caller's copy, after a request has failed", async () => {
  const created = bed.create('n');
  const annotations = { [`pending.${A}`]: 'failed: boom' };
  const object = bed.change(created, { metadata: { ...created.metadata, annotations } });
  bed.cluster.inject({ verb: 'patch', answer: 403 });
  await bed.registry({ [A]: done }).finalize(object);
  expect(verbs()).toEqual(['patch']);
});

test('a call whose requests go through ends the backoff of those that failed', async () => {
  const object = terminating([A]);
  const { finalize } = bed.registry({ [A]: waits });
  const delays = [];
  for (const refused of [true, true, false, true]) {
    if (refused) bed.cluster.inject({ verb: 'get', answer: 403, times: 1 });
    delays.push((await finalize(object)).requeueAfterMs);
  }
  expect(delays).toEqual([500, 1000, 5000, 500]);
});

test('a drop that is refused, unlike one that loses a race, ends the call before any handler runs', async () => {
  const b = jest.fn();
  const { finalize } = bed.registry({ [A]: [done, { when: () => false, unmatched: 'drop' }], [B]: b });
  bed.cluster.inject({ verb: 'patch', answer: 403, times: 1 });
  const codes = codesOf(await finalize(terminating([A, B])));
  expect({ codes, runs: b.mock.calls.length }).toEqual({ codes: ['FORBIDDEN'], runs: 0 });
});

test("a paused call does not put off the next look at another controller's key", async () => {
  const object = terminating([A, B, X]);
  const held = () => ({ message: 'held', requeueAfterMs: 1000 });
  const keys = { [A]: [done, { afterExternal: [X] }], [B]: () => WAITING };
  const { finalize } = bed.registry(keys, { paced: true, pause: inTurn(held, held, done) });
  const delays = [];
  for (let call = 0; call < 3; call++) {
    delays.push((await finalize(bed.cluster.get(object))).requeueAfterMs);
    await tick(1000);
  }
  expect(delays).toEqual([1000, 1000, 3000]);
});

test('a key that waits for one of ours never falls due, so an early call still runs that one', async () => {
  const a = jest.fn(() => WAITING);
  const { finalize } = bed.registry({ [A]: a, [B]: [done, { after: [A] }] });
  const { object } = await finalize(terminating([A, B]));
  await tick(10_000);
  await finalize(object);
  expect(a).toHaveBeenCalledTimes(2);
});

test('a stale copy, on which a failed key still waits for another, does not end its backoff', async () => {
  const [stale, other] = [terminating([A, B]), bed.cluster.get(bed.deleted('other', [A]))];
  const [a, b] = [inTurn(done, hangs), jest.fn(() => ({ err: 'no', requeueAfterMs: 3000 }))];
  const { finalize } = bed.registry(
    { [A]: [a, { concurrency: 1 }], [B]: [b, { after: [A] }] },
    { paced: true },
  );
  const { object } = await finalize(stale);
  // With its slot taken, the call has no reason to read.
  void finalize(other);
  await tick(1000);
  await finalize(stale);
  expect(await finalize(object)).toMatchObject({ requeueAfterMs: 2000 });
  expect(b).toHaveBeenCalledTimes(1);
});

test('a key that is wanted again forgets the backoff of its cleanup', async () => {
  const object = bed.create('n', [B]);
  const b = jest.fn(() => ({ err: 'no', requeueAfterMs: 60_000 }));
  const when = () => wanted;
  let wanted = false;
  const { finalize } = bed.registry({ [B]: [b, { when, unmatched: 'cleanup' }] }, { paced: true });
  const first = await finalize(object);
  wanted = true;
  const second = await finalize(first.object);
  wanted = false;
  await finalize(second.object);
  expect(b).toHaveBeenCalledTimes(2);
});

test('a stale copy, on which a live key is still wanted, does not end the backoff of its cleanup', async () => {
  const stale = bed.create('n', [B], { spec: 'on' });
  const b = jest.fn(() => ({ err: 'no', requeueAfterMs: 60_000 }));
  const options = { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' };
  const { finalize } = bed.registry({ [B]: [b, options] }, { paced: true });
  const { object } = await finalize(bed.change(stale, { spec: 'off' }));
  await finalize(stale);
  await finalize(object);
  expect(b).toHaveBeenCalledTimes(1);
});
