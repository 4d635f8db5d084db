import { mockFinalizers, runHandler } from 'kube-finalizers/testing';
import { A, B, done } from '../../behaviour/world';

const object = { metadata: { name: 'n', deletionTimestamp: new Date(0) } };
const boom = new Error('boom token=abc');

test.each([
  [undefined, { outcome: 'done' }],
  [
    { requeue: true, message: '3 left' },
    { outcome: 'waiting', message: '3 left', requeueAfterMs: 5000 },
  ],
  [
    { err: boom, requeueAfterMs: 9 },
    { outcome: 'failed', message: expect.stringMatching(/^Error\b(?!.*boom)/), requeueAfterMs: 9, err: boom },
  ],
  [
    true,
    {
      outcome: 'failed',
      message: expect.stringContaining('a boolean'),
      err: expect.objectContaining({ code: 'INVALID_ANSWER' }),
    },
  ],
])('reads the answer %j as a registry would', async (answer, outcome) => {
  expect(await runHandler(async () => answer, object)).toEqual(outcome);
});

test('gives a private JSON copy and the context, and keeps the status of a handler that throws', async () => {
  const handler = (copy, { key, attempt, signal, setStatus }) => {
    setStatus({ seen: { key, attempt }, old: 1 });
    setStatus({ seen: { aborted: signal.aborted, at: typeof copy.metadata.deletionTimestamp }, old: null });
    copy.metadata.name = 'meddled';
    throw boom;
  };
  expect(await runHandler(handler, object, { key: A, attempt: 3 })).toMatchObject({
    err: boom,
    status: { seen: { key: A, attempt: 3, aborted: false, at: 'string' }, old: null },
  });
  expect(object.metadata.name).toBe('n');
});

test('names what is wrong with its arguments', async () => {
  await expect(runHandler({}, object)).rejects.toThrow('the handler must be a function');
  await expect(runHandler(done, undefined)).rejects.toThrow('expected a Kubernetes object');
});

test('the mock records each registration that it accepts', async () => {
  const finalizers = mockFinalizers();
  const team = {
    left: 2,
    finalize() {
      return { requeueAfterMs: this.left };
    },
  };
  finalizers.register(A, done);
  finalizers.register(B, team, { after: [A] });
  expect(() => finalizers.register(A, done)).toThrow('already registered');
  expect(finalizers.registered).toEqual([
    { key: A, handler: done, options: {} },
    { key: B, handler: expect.any(Function), options: { after: [A] } },
  ]);
  expect((await runHandler(finalizers.registered[1].handler, object)).requeueAfterMs).toBe(2);
});

test('takes an object with a finalize method, as register does', async () => {
  const team = {
    message: '3 left',
    finalize() {
      return { requeueAfterMs: 7, message: this.message };
    },
  };
  expect(await runHandler(team, object)).toEqual({
    outcome: 'waiting',
    message: '3 left',
    requeueAfterMs: 7,
  });
});
