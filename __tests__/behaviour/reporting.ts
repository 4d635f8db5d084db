import { gate, until } from '../support/until';
import { A, B, BOOM, C, done, skipAhead, stopClocks, throws, waits, X } from './world';

const failsDifferently = () =>
  jest.fn((_object, { attempt }) => ({ err: 'no', message: `request id ${attempt}` }));

export function reporting(world) {
  test('explains each unfinished key on the object, and removes the explanation with the key', async () => {
    const object = await world.delete(
      await world.create({ finalizers: [A, B, C, X], annotations: { theirs: 'kept' } }),
    );
    const first = jest.fn().mockReturnValueOnce({ requeue: true, message: '3 objects left' });
    const finalizers = world.registry(
      { [A]: first, [B]: [done, { after: [A] }], [C]: jest.fn().mockImplementationOnce(throws) },
      { events: 'off' },
    );
    const result = await finalizers.finalize(object);
    expect(result.object).toEqual(await world.get(object));
    expect(result.object.metadata.annotations).toEqual({
      theirs: 'kept',
      [`pending.${A}`]: 'waiting: 3 objects left',
      [`pending.${B}`]: `blocked: waits for ${A}`,
      [`pending.${C}`]: `failed: ${BOOM}`,
    });
    await finalizers.finalize(object);
    expect((await world.get(object)).metadata.annotations).toEqual({
      theirs: 'kept',
      [`catch-up.${A}`]: `done ${object.metadata.uid}`,
    });
    expect(world.calls()).toEqual(['get', 'patch', 'get', 'patch', 'patch']);
  });

  test('keeps annotations that someone creates just before our first', async () => {
    const object = await world.terminating([A]);
    world.on('patch', {
      times: 1,
      before: () => world.edit(object, { metadata: { annotations: { theirs: 'kept' } } }),
    });
    await world.registry({ [A]: waits }).finalize(object);
    expect(Object.keys((await world.get(object)).metadata.annotations).sort()).toEqual([
      `pending.${A}`,
      'theirs',
    ]);
  });

  test('does not explain a key that went just before the report', async () => {
    const object = await world.terminating([A, X]);
    world.on('patch', { times: 1, before: () => world.setKeys(object, [X]) });
    const result = await world.registry({ [A]: throws }).finalize(object);
    expect([await world.annotation(object, A), result.state, result.pending]).toEqual([
      undefined,
      'finalized',
      [],
    ]);
  });

  test('writes no annotation with `annotate: false`, or for a key too long to have one', async () => {
    const long = `${'d'.repeat(60)}.${'e'.repeat(60)}.${'f'.repeat(60)}.${'g'.repeat(63)}/key`;
    const object = await world.terminating([A, long]);
    await world.registry({ [A]: waits }, { annotate: false }).finalize(object);
    expect((await world.registry({ [long]: waits }).finalize(object)).pending).toHaveLength(1);
    expect(world.calls()).toEqual(['get', 'get']);
  });

  test('stops rewriting a message that changes at every early run, but writes a new reason at once', async () => {
    stopClocks();
    const object = await world.terminating([A]);
    let answer;
    const finalizers = world.registry({ [A]: () => answer }, { events: 'off', describeError: String });
    async function storedAfter(next) {
      answer = { requeueAfterMs: 60_000, ...next };
      await finalizers.finalize(object);
      return world.annotation(object, A);
    }
    for (let left = 20; left > 0; left--) await storedAfter({ message: `${left} left` });
    expect(world.count('patch')).toBeLessThan(10);
    expect(await storedAfter({ err: 'a' })).toBe('failed: a');
    skipAhead(60_000);
    expect(await storedAfter({ err: 'b' })).toBe('failed: b');
  });

  test.each([
    ['in its message', failsDifferently, { paced: true }, 1],
    ['in its message, with `paced: false`', failsDifferently, { paced: false }, 8],
    [
      'the name of a status field',
      () => jest.fn((_object, { attempt, setStatus }) => (setStatus({ [attempt]: 1 }), new Error('no'))),
      { paced: true },
      1,
    ],
    [
      'in its status',
      () => jest.fn((_object, { attempt, setStatus }) => (setStatus({ attempt }), new Error('no'))),
      { paced: true },
      1,
    ],
  ])(
    'does not spin an informer that reconciles on every change when a request id is %s',
    async (_name, make, options, most) => {
      stopClocks();
      const object = await world.terminating([A]);
      const handler = make();
      const finalizers = world.registry({ [A]: handler }, options);
      const informer = world.informer();
      let [busy, version] = [0, ''];
      const reconcile = async (copy) => {
        if (handler.mock.calls.length > 50) return;
        busy++;
        await finalizers.finalize(copy);
        busy--;
        version = copy.metadata.resourceVersion;
      };
      for (const event of ['add', 'update']) informer.on(event, reconcile);
      await informer.start();
      await until(
        async () =>
          handler.mock.calls.length > 50 ||
          ((await world.get(object)).metadata.resourceVersion === version && busy === 0),
      );
      await informer.stop();
      expect(await world.annotation(object, A)).toMatch(/^failed: /);
      expect(handler.mock.calls.length).toBeLessThanOrEqual(most);
    },
  );

  test('tries a refused annotation again on the next call', async () => {
    const object = await world.terminating([A]);
    const finalizers = world.registry({ [A]: () => ({ requeueAfterMs: 3_600_000, message: 'busy' }) });
    world.on('patch', { answer: 403, times: 1 });
    await finalizers.finalize(object);
    expect(await world.annotation(object, A)).toBeUndefined();
    await finalizers.finalize(object);
    expect(await world.annotation(object, A)).toBe('waiting: busy');
  });

  test('reports nothing when the caller aborts', async () => {
    const controller = new AbortController();
    const observe = jest.fn();
    const finalizers = world.registry({ [A]: done, [B]: () => controller.abort() }, { observe });
    await finalizers.finalize(await world.terminating([A, B]), { signal: controller.signal });
    expect([world.calls(), observe.mock.calls.filter(([{ type }]) => type === 'pending')]).toEqual([
      ['get'],
      [],
    ]);
  });

  test('removes a key although every change to annotations is refused', async () => {
    const object = await world.terminating([A, B, X]);
    const finalizers = world.registry({ [A]: jest.fn().mockImplementationOnce(waits), [B]: waits });
    await finalizers.finalize(object);
    world.on('patch', { containing: 'annotations', answer: 400 });
    const result = await finalizers.finalize(object);
    expect([result.err, result.removed, await world.keys(object)]).toEqual([undefined, [A], [B, X]]);
  });

  test('removes keys while an annotation and an Event hang', async () => {
    const object = await world.terminating([A, B, X]);
    const release = gate();
    world.on('event', { before: () => release });
    world.on('patch', { containing: 'failed: ', before: () => release });
    const finalizers = world.registry({ [A]: jest.fn().mockImplementationOnce(throws), [B]: done });
    expect((await finalizers.finalize(object)).removed).toEqual([B]);
    expect((await finalizers.finalize(object)).removed).toEqual([A]);
    release.open();
  });

  test("cuts describeError's text to one short line without credentials", async () => {
    const object = await world.terminating([A]);
    const err = new Error(`denied\n\u001b[31mfor Bearer abc.def-123 ${'x'.repeat(9999)}`);
    const result = await world
      .registry({ [A]: () => err }, { describeError: ({ message }) => message })
      .finalize(object);
    const [event] = await until(async () => (await world.events()).length > 0 && world.events());
    for (const text of [
      await world.annotation(object, A),
      result.pending[0].message,
      result.err.message,
      event.message,
    ]) {
      expect(text).toMatch(/denied \[31mfor Bearer \[redacted\] x{200,230}…$/);
    }
    expect(await world.annotation(object, A)).toHaveLength(256);
    expect(result.err.errors[0].cause).toBe(err);
  });

  describe('Events', () => {
    test('folds repeats into one Warning about the object, and spaces out its writes', async () => {
      const object = await world.terminating([A, B]);
      stopClocks();
      const finalizers = world.registry({ [A]: failsDifferently(), [B]: waits }, { name: 'my-operator' });
      await until(
        async () => (
          await finalizers.finalize(object),
          (await world.events())[0]?.count >= 3 && world.count('event') === 3
        ),
      );
      for (let run = 0; run < 5; run++) await finalizers.finalize(object);
      expect(world.count('event')).toBe(3);
      const [event] = await until(async () => {
        skipAhead(500);
        await finalizers.finalize(object);
        const events = await world.events();
        return events[0].count >= 9 && events;
      });
      expect(await world.events()).toHaveLength(1);
      expect(event).toMatchObject({
        type: 'Warning',
        reason: 'CleanupFailed',
        message: expect.stringContaining(`${A}: request id ${event.count}:`),
        source: { component: 'my-operator' },
        involvedObject: { kind: 'Widget', name: 'widget', uid: object.metadata.uid },
      });
    });

    test("tells the whole story with `events: 'all'`", async () => {
      const finalizers = world.registry(
        { [A]: jest.fn().mockImplementationOnce(waits), [B]: [done, { after: [A] }] },
        { events: 'all' },
      );
      const object = await world.create();
      await finalizers.finalize(object);
      const terminating = await world.delete(object);
      await finalizers.finalize(terminating);
      await finalizers.finalize(terminating);
      await until(async () => (await world.events()).length === 6);
      expect(
        (await world.events()).map(({ type, reason, message }) => `${type} ${reason} ${message}`).sort(),
      ).toEqual([
        `Normal CleanupBlocked ${B}: waits for ${A}`,
        `Normal CleanupWaiting ${A}: the handler asked to be called again`,
        `Normal FinalizerAdded ${A}: added`,
        `Normal FinalizerAdded ${B}: added`,
        `Normal FinalizerRemoved ${A}: removed`,
        `Normal FinalizerRemoved ${B}: removed`,
      ]);
    });

    test('warns the process of giving up when the Event is refused', async () => {
      const warning = jest.spyOn(process, 'emitWarning').mockImplementation(done);
      world.on('event', { answer: 403 });
      const result = await world
        .registry({ [A]: [throws, { giveUpAfterMs: 0 }] })
        .finalize(await world.terminating([A]));
      expect([result.removed, result.err]).toEqual([[A], undefined]);
      await until(() => warning.mock.calls.length > 0);
      expect(warning).toHaveBeenCalledWith(
        expect.stringContaining(`Gave up on ${A}`),
        expect.objectContaining({ code: 'KUBE_FINALIZERS_GAVE_UP' }),
      );
    });
  });

  describe('the condition', () => {
    const READY = { type: 'Ready', status: 'True', reason: 'Fine' };
    const conditions = async (object) => (await world.get(object)).status.conditions;
    const options = { condition: 'CleanupPending' };

    test('is True while keys are pending and False afterwards, and leaves other conditions alone', async () => {
      const object = await world.terminating([A, B, X], { status: { phase: 'Up', conditions: [READY] } });
      const finalizers = world.registry(
        { [A]: jest.fn().mockImplementationOnce(throws), [B]: [done, { after: [A] }] },
        options,
      );
      expect((await finalizers.finalize(object)).statusUpdated).toBe(true);
      const ours = { type: 'CleanupPending', lastTransitionTime: expect.stringMatching(/:\d\dZ$/) };
      const message = `${A} failed: ${BOOM}; ${B} blocked: waits for ${A}`;
      expect((await world.get(object)).status).toEqual({
        phase: 'Up',
        conditions: [READY, { ...ours, status: 'True', reason: 'CleanupFailed', message }],
      });
      await finalizers.finalize(object);
      expect(await conditions(object)).toEqual([
        READY,
        { ...ours, status: 'False', reason: 'CleanupFinished', message: '' },
      ]);
    });

    test.each([
      ['has no status', undefined],
      ['has no conditions', { phase: 'Up' }],
      [
        'has ours at the index that a rival takes',
        { conditions: [{ type: 'CleanupPending', status: 'True', lastTransitionTime: 'then' }] },
      ],
    ])(
      "keeps a rival's condition that is added just before ours to an object that %s",
      async (_name, status) => {
        const object = await world.terminating([A], { status });
        world.on('status', {
          times: 1,
          before: () => world.setStatus(object, { conditions: [READY, ...(status?.conditions ?? [])] }),
        });
        await world.registry({ [A]: waits }, options).finalize(object);
        const lastTransitionTime = status?.conditions ? 'then' : expect.any(String);
        expect(await conditions(object)).toEqual([
          READY,
          expect.objectContaining({ reason: 'CleanupWaiting', lastTransitionTime }),
        ]);
      },
    );

    test('costs a clean deletion nothing, and is not rewritten unchanged', async () => {
      const object = await world.terminating([A, B]);
      await world.registry({ [A]: done }, options).finalize(object);
      expect(world.calls()).toEqual(['get', 'patch']);
      await world.registry({ [B]: waits }, options).finalize(object);
      await world.registry({ [B]: waits }, options).finalize(object);
      expect(world.count('status')).toBe(1);
    });

    test('holds no key and causes no error when it is refused, or when the object is gone first', async () => {
      const object = await world.terminating([A, B]);
      const finalizers = world.registry(
        { [A]: done, [B]: jest.fn().mockImplementationOnce(waits).mockImplementationOnce(waits) },
        options,
      );
      world.on('status', { answer: 403, times: 1 });
      const refused = await finalizers.finalize(object);
      expect([refused.removed, refused.err, refused.statusUpdated]).toEqual([[A], undefined, false]);
      skipAhead(5000);
      expect((await finalizers.finalize(object)).statusUpdated).toBe(true);
      const last = await finalizers.finalize(object);
      expect([last.state, last.err]).toEqual(['finalized', undefined]);
    });
  });
}
