// An abort says nothing about a key or about the server, so it leaves no backoff behind.
import { A, codesOf, done, X } from '../../behaviour/world';
import { inTurn, takes, tick, untilAborted, useLoop } from '../controller/loop-support';

const bed = useLoop();

/** Calls `finalize`, and aborts while its first patch is under way. */
function abortedAtPatch(finalize, object) {
  const caller = new AbortController();
  bed.cluster.inject({ verb: 'patch', times: 1, before: () => caller.abort() });
  return finalize(object, { signal: caller.signal });
}

async function abortedInHandler(finalize, object) {
  const caller = new AbortController();
  const call = finalize(object, { signal: caller.signal });
  await tick(10);
  caller.abort();
  return call;
}

test('a handler that was aborted is not given up, and runs at once in the next call', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const a = jest.fn(inTurn(untilAborted, done));
  const { finalize } = bed.registry({ [A]: [a, { giveUpAfterMs: 1 }] }, { paced: true });
  const codes = codesOf(await abortedInHandler(finalize, object));
  await tick();
  const { state } = await finalize(object);
  expect({ codes, state, runs: a.mock.calls.length, gaveUp: bed.told('gaveUp') }).toEqual({
    codes: ['ABORTED'],
    state: 'finalized',
    runs: 2,
    gaveUp: [],
  });
});

test('a key past its deadline backs off while an aborted run may yet succeed', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const { finalize } = bed.registry({ [A]: [takes(5000), { giveUpAfterMs: 1 }] });
  await abortedInHandler(finalize, object);
  expect(await finalize(object)).toMatchObject({ state: 'finalizing', requeueAfterMs: 500 });
});

test('aborted requests ask for the shortest backoff, and do not lengthen the next', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const { finalize } = bed.registry({ [A]: done });
  const delays = [];
  for (let call = 0; call < 2; call++) {
    const caller = new AbortController();
    bed.cluster.inject({ verb: 'get', times: 1, before: () => caller.abort() });
    delays.push((await finalize(object, { signal: caller.signal })).requeueAfterMs);
  }
  bed.cluster.inject({ verb: 'get', answer: 403 });
  delays.push((await finalize(object)).requeueAfterMs);
  expect(delays).toEqual([500, 500, 500]);
});

test('a status whose write was aborted is not taken for refused, and is stored by the next call', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, X]));
  const a = inTurn((_object, { setStatus }) => setStatus({ phase: 'Deleted' }), done);
  const { finalize } = bed.registry({ [A]: a });
  const aborted = await abortedAtPatch(finalize, object);
  const { status, metadata } = (await finalize(object)).object;
  expect({ codes: codesOf(aborted), status, keys: metadata.finalizers }).toEqual({
    codes: ['ABORTED'],
    status: { phase: 'Deleted' },
    keys: [X],
  });
});

test('a key that an abort kept from being given up is reported if someone else removes it', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const caller = new AbortController();
  const a = () => (
    bed.cluster.inject({ verb: 'get', times: 1, before: () => caller.abort() }),
    { err: 'no' }
  );
  const { finalize } = bed.registry({ [A]: [a, { giveUpAfterMs: 0 }] }, { pause: done });
  await finalize(object, { signal: caller.signal });
  await finalize({ ...object, metadata: { ...object.metadata, finalizers: [] } });
  expect({ gaveUp: bed.told('gaveUp'), skipped: bed.told('skipped') }).toEqual({ gaveUp: [], skipped: [A] });
});
