// What one call leaves behind for the next.
import { A, B, codesOf, done, hangs, throws, waits, X } from '../../behaviour/world';
import { inTurn, tick, useLoop } from '../controller/loop-support';

const bed = useLoop();
const WAITING = { requeueAfterMs: 60_000 };
const ALWAYS_OFF = { when: () => false, unmatched: 'cleanup' };
const terminating = (keys) => bed.cluster.get(bed.deleted('n', keys));
const reads = () => verbs().filter((verb) => verb === 'get').length;
const verbs = () => bed.requests().map(({ verb, kind }) => (kind === 'Event' ? 'event' : verb));

test('a refused removal stays the error of a call that comes early', async () => {
  const { finalize } = bed.registry({ [A]: done });
  bed.cluster.inject({ verb: 'update', answer: 403, times: 1 });
  const { object } = await finalize(terminating([A]));
  expect(codesOf(await finalize(object))).toEqual(['FORBIDDEN']);
});

test('an `after` that names no key stays the error of a call that comes early', async () => {
  const { finalize } = bed.registry({ [A]: [done, { after: [B], afterExternal: [X] }] });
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

test('a failure that repeats is counted in its Event', async () => {
  const { finalize } = bed.registry({ [A]: throws }, { paced: false });
  await finalize((await finalize(terminating([A]))).object);
  await tick();
  expect(bed.cluster.list({ apiVersion: 'v1', kind: 'Event' })).toMatchObject([{ count: 2 }]);
});

test("a loop's `enqueue` does not make a key due for a later direct call", async () => {
  const object = terminating([A]);
  const a = jest.fn(() => WAITING);
  const { finalize } = bed.registry({ [A]: a });
  await bed.start(finalize);
  bed.loop.enqueue(object.metadata);
  await tick();
  await finalize(bed.cluster.get(object));
  expect(a).toHaveBeenCalledTimes(2);
});

test('no explanation is taken back from an object that has gone', async () => {
  const { finalize } = bed.registry({ [A]: waits }, { paced: false });
  const { object } = await finalize(terminating([A]));
  bed.change(object, { metadata: { ...object.metadata, finalizers: [] } });
  const before = verbs().length;
  const { state } = await finalize(object);
  expect({ state, requests: verbs().slice(before) }).toEqual({ state: 'gone', requests: ['get'] });
});

test('a stale copy whose read fails does not make a finished key pending, or get it reported as skipped', async () => {
  const [stale, { finalize }] = [terminating([A]), bed.registry({ [A]: done })];
  await finalize(stale);
  bed.cluster.inject({ verb: 'get', answer: 403, times: 1 });
  await tick((await finalize(stale)).requeueAfterMs);
  expect({ state: (await finalize(stale)).state, told: bed.events.map(({ type }) => type) }).toEqual({
    state: 'gone',
    told: ['handled'],
  });
});

test('a call whose requests go through ends the backoff of those that failed', async () => {
  const object = terminating([A]);
  const { finalize } = bed.registry({ [A]: waits }, { paced: false });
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

test('a key that waits for one of ours never falls due, so with `paced: false` an early call still runs that one', async () => {
  const a = jest.fn(() => WAITING);
  const { finalize } = bed.registry({ [A]: a, [B]: [done, { after: [A] }] }, { paced: false });
  const { object } = await finalize(terminating([A, B]));
  await tick(10_000);
  await finalize(object);
  expect(a).toHaveBeenCalledTimes(2);
});

test('a stale copy, on which a failed key still waits for another, does not end its backoff', async () => {
  const [stale, other] = [terminating([A, B]), bed.cluster.get(bed.deleted('other', [A]))];
  const [a, b] = [inTurn(done, hangs), jest.fn(() => ({ err: 'no', requeueAfterMs: 3000 }))];
  const { finalize } = bed.registry({ [A]: [a, { concurrency: 1 }], [B]: [b, { after: [A] }] });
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
  const { finalize } = bed.registry({ [B]: [b, { when, unmatched: 'cleanup' }] });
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
  const { finalize } = bed.registry({ [B]: [b, options] });
  const { object } = await finalize(bed.change(stale, { spec: 'off' }));
  await finalize(stale);
  await finalize(object);
  expect(b).toHaveBeenCalledTimes(1);
});

test('does not run a finished handler again because its status was throttled', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, X]));
  const a = jest.fn((_object, { setStatus }) => setStatus({ phase: 'Deleted' }));
  const { finalize } = bed.registry({ [A]: a });
  bed.cluster.inject({ verb: 'patch', answer: 429, retryAfterMs: 60_000, times: 1 });
  await finalize(object);
  await tick(60_000);
  const { status, metadata } = (await finalize(object)).object;
  expect({ runs: a.mock.calls.length, status, keys: metadata.finalizers }).toEqual({
    runs: 1,
    status: { phase: 'Deleted' },
    keys: [X],
  });
});

test('lets no early call lengthen the backoff of a request that keeps failing', async () => {
  const object = bed.create('n');
  const { finalize } = bed.registry({ [A]: done });
  bed.cluster.inject({ verb: 'patch', answer: 403 });
  for (let call = 0; call < 3; call++) await finalize(object);
  expect((await finalize(object)).requeueAfterMs).toBe(500);
});

test('cleans up again for a feature that is switched off a second time', async () => {
  const object = bed.create('n', [A, B]);
  const a = jest.fn();
  const { finalize } = bed.registry({
    [A]: [a, { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' }],
    [B]: [waits, { when: () => false, unmatched: 'cleanup' }],
  });
  for (const spec of ['off', 'on', 'off']) await finalize(bed.change(object, { spec }));
  expect({ runs: a.mock.calls.length, keys: bed.keys(object) }).toEqual({ runs: 2, keys: [B] });
});

test('backs off from a broken `when`', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const { finalize } = bed.registry({ [A]: [done, { when: throws, unmatched: 'keep' }] });
  const delays = [];
  for (let call = 0; call < 3; call++) {
    delays.push((await finalize(object)).requeueAfterMs);
    await tick(delays.at(-1));
  }
  expect(delays).toEqual([500, 1000, 2000]);
});

test("lets no early call put off the next look at another controller's key", async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, X]));
  const { finalize } = bed.registry({ [A]: [done, { afterExternal: [X] }] });
  await finalize(object);
  await tick(2000);
  expect((await finalize(object)).requeueAfterMs).toBe(3000);
});

test('reads nothing for a key that only waits for one of ours', async () => {
  const { finalize } = bed.registry({ [A]: () => WAITING, [B]: [done, { after: [A] }] });
  const { object } = await finalize(bed.cluster.get(bed.deleted('n', [A, B])));
  await finalize(object);
  expect(reads()).toBe(1);
});

test('takes an older copy for no change', async () => {
  const old = bed.cluster.get(bed.deleted('n', [A]));
  bed.change(old, { spec: 1 });
  const { finalize } = bed.registry({ [A]: () => WAITING });
  for (let call = 0; call < 2; call++) await finalize(old);
  expect(reads()).toBe(1);
});

test('blames a failed read only on the key that it kept from running', async () => {
  const { finalize } = bed.registry({ [A]: waits, [B]: () => WAITING });
  const { object } = await finalize(bed.cluster.get(bed.deleted('n', [A, B])));
  await tick(5000);
  bed.cluster.inject({ verb: 'get', answer: 403 });
  expect((await finalize(object)).pending.map(({ reason }) => reason)).toEqual(['failed', 'waiting']);
});

test("keeps a timeout as the reason of a live object's cleanup that still runs", async () => {
  const { finalize } = bed.registry({
    [A]: [hangs, { when: () => false, unmatched: 'cleanup', timeoutMs: 100 }],
  });
  const call = finalize(bed.create('n', [A]));
  await tick(100);
  expect((await call).pending).toMatchObject([{ message: expect.stringContaining('timed out') }]);
});

test('calls that come early do not repeat a request that has failed and been reported', async () => {
  const [object, { finalize }] = [terminating([A]), bed.registry({ [A]: done })];
  bed.cluster.inject({ verb: 'get', answer: 403 });
  const { requeueAfterMs } = await finalize(object);
  for (let count = 0; count < 10; count++) await finalize(object);
  expect(reads()).toBe(1);
  await tick(requeueAfterMs);
  await finalize(object);
  expect(reads()).toBe(2);
});

test('a key whose status was refused goes only once a later run has stored it', async () => {
  const a = jest.fn((_object, { setStatus }) => setStatus({ backup: 'b-1' }));
  const [object, { finalize }] = [terminating([A, X]), bed.registry({ [A]: a })];
  bed.cluster.inject({ subresource: 'status', answer: 403, times: 1 });
  await tick((await finalize(object)).requeueAfterMs);
  await finalize(object);
  expect(bed.cluster.get(object)).toMatchObject({ status: { backup: 'b-1' }, metadata: { finalizers: [X] } });
});

test('a live cleanup runs again if an older copy has let the caller provision before its key went', async () => {
  const stale = bed.create('n', [A, B], { spec: 'on' });
  const [current, a, caller] = [bed.change(stale, { spec: 'off' }), jest.fn(), new AbortController()];
  const { finalize } = bed.registry(
    // The second key's wait keeps the object in the registry's memory.
    {
      [A]: [a, { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' }],
      [B]: [() => WAITING, ALWAYS_OFF],
    },
    { observe: ({ type }) => type === 'handled' && caller.abort() },
  );
  await finalize(current, { signal: caller.signal });
  expect((await finalize(stale)).proceed).toBe(true);
  await finalize(current);
  expect({ runs: a.mock.calls.length, left: bed.holding(A) }).toEqual({ runs: 2, left: 0 });
});

test('a live copy that comes long after its object has gone asks for no further call', async () => {
  const [stale, { finalize }] = [bed.create('n', [A]), bed.registry({ [A]: done })];
  bed.cluster.delete(stale);
  await finalize(bed.cluster.get(stale));
  await tick(60_000);
  expect(await finalize(stale)).toMatchObject({ state: 'gone', proceed: false, requeue: false });
});
