import { createFinalizers } from 'kube-finalizers';
import { terminating } from 'kube-finalizers/testing';
import { A, B, codesOf, done, throws, waits, X } from '../../behaviour/world';

function deepFreeze(value) {
  if (typeof value === 'object') Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

test('gives back a changed copy, and proceeds only once a stored one comes back', async () => {
  const finalizers = createFinalizers();
  finalizers.register(A, done);
  const first = await finalizers.finalize(
    deepFreeze({ metadata: { generateName: 'new-', finalizers: [X] } }),
  );
  expect(first).toMatchObject({
    proceed: false,
    requeue: true,
    requeueAfterMs: 100,
    updated: true,
    added: [A],
    state: 'live',
  });
  expect(first.object).toEqual({ metadata: { generateName: 'new-', finalizers: [X, A] } });
  const second = await finalizers.finalize(first.object);
  expect(second).toMatchObject({ proceed: true, requeue: false, updated: false });
  expect(second.object).toBe(first.object);
});

test('moves a chain one link a call, and records each end but explains nothing', async () => {
  const finalizers = createFinalizers();
  const later = jest.fn();
  finalizers.register(
    A,
    (object, { setStatus }) => ((object.status.phase = 'Meddled'), setStatus({ backup: 'done' })),
  );
  finalizers.register(B, later, { after: [A] });
  const first = await finalizers.finalize(
    deepFreeze(terminating({ metadata: { uid: 'u' }, status: { phase: 'Up' } }, [A, B])),
  );
  expect(first).toMatchObject({
    state: 'finalizing',
    requeueAfterMs: 100,
    removed: [A],
    statusUpdated: true,
    pending: [{ key: B, reason: 'blocked' }],
  });
  expect([first.object.status, first.object.metadata.annotations, later.mock.calls]).toEqual([
    { phase: 'Up', backup: 'done' },
    { [`catch-up.${A}`]: 'done u' },
    [],
  ]);
  expect(await finalizers.finalize(first.object)).toMatchObject({
    state: 'finalized',
    requeue: true,
    updated: true,
    statusUpdated: false,
    removed: [B],
  });
});

test("keeps a waiting handler's delay beside a change to store", async () => {
  const finalizers = createFinalizers();
  finalizers.register(A, done);
  finalizers.register(B, waits);
  expect(await finalizers.finalize(terminating({}, [A, B]))).toMatchObject({
    updated: true,
    requeueAfterMs: 5000,
  });
});

test('applies every policy, and has a drop stored before the handler after it starts', async () => {
  const warning = jest.spyOn(process, 'emitWarning').mockImplementation(done);
  const finalizers = createFinalizers({ onError: done });
  finalizers.register(A, throws, { when: () => false, unmatched: 'drop' });
  finalizers.register(B, throws, { after: [A], formerly: ['old'], giveUpAfterMs: 0 });
  finalizers.retire('gone');
  const first = await finalizers.finalize({
    metadata: { deletionTimestamp: new Date(0), finalizers: [A, 'old', 'gone', X] },
  });
  expect(first.object.metadata.finalizers).toEqual(['old', X]);
  const result = await finalizers.finalize(first.object);
  expect([result.object.metadata.finalizers, result.err, warning.mock.calls.length]).toEqual([
    [X],
    undefined,
    1,
  ]);
  warning.mockRestore();
});

test('sets the condition on the copy', async () => {
  const finalizers = createFinalizers({ condition: 'Stuck', paced: false });
  finalizers.register(A, jest.fn().mockImplementationOnce(waits));
  const first = await finalizers.finalize(
    deepFreeze(terminating({ status: { conditions: [{ type: 'Ready' }] } }, [A])),
  );
  expect(first).toMatchObject({
    statusUpdated: true,
    object: { status: { conditions: [{ type: 'Ready' }, { type: 'Stuck', status: 'True' }] } },
  });
  expect((await finalizers.finalize(first.object)).object.status.conditions).toMatchObject([
    { type: 'Ready' },
    { status: 'False' },
  ]);
});

test('counts attempts by name where there is no uid, but does not take a namesake for the deleted object', async () => {
  const finalizers = createFinalizers({ paced: false });
  finalizers.register(A, (_object, { attempt }) => ({ requeueAfterMs: attempt }));
  const attempt = async (metadata) =>
    (await finalizers.finalize(terminating({ metadata }, [A]))).requeueAfterMs;
  expect([
    await attempt({ name: 'a' }),
    await attempt({ name: 'a' }),
    await attempt({ name: 'b' }),
    await attempt({}),
    await attempt({}),
  ]).toEqual([1, 2, 1, 1, 1]);
  expect((await finalizers.finalize({ metadata: { name: 'a', finalizers: [A] } })).proceed).toBe(true);
});

test('ends with an error when a `when` never settles, or the object is none', async () => {
  const finalizers = createFinalizers({ onError: done });
  finalizers.register(A, done, {
    when: ({ metadata }) => !metadata.finalizers.includes(A),
    unmatched: 'drop',
  });
  expect(codesOf(await finalizers.finalize({ metadata: { finalizers: [] } }))).toEqual(['WHEN_FAILED']);
  expect(codesOf(await finalizers.finalize(42))).toEqual(['INVALID_OBJECT']);
});
