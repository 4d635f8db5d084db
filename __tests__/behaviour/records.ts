// Whoever can edit an object can write, fill and wipe its annotations.
import { A, B, C, codesOf, done, skipAhead, stopClocks, waits, X } from './world';

const LIMIT = 256 * 1024;

export function records(world) {
  let log, skipped;
  beforeEach(() => {
    [log, skipped] = [[], []];
    jest.spyOn(process, 'emitWarning').mockImplementation(done);
  });
  /** `keys` maps each key to its options. A key's handler waits for as many runs as `waits` says. */
  function operator(keys, options = {}) {
    const observe = ({ type, key }) => type === 'skipped' && skipped.push(key);
    const finalizers = world.registry({}, { observe, events: 'off', ...options });
    for (const [key, { waits: runs = 0, ...keyOptions }] of Object.entries(keys))
      finalizers.register(key, (_, { attempt }) => (log.push(key), { requeue: attempt <= runs }), keyOptions);
    return finalizers;
  }
  const annotate = (object, annotations) => world.edit(object, { metadata: { annotations } });
  const record = (object, key, state) =>
    annotate(object, { [`catch-up.${key}`]: state && `${state} ${object.metadata.uid}` });
  const annotationsOf = async (object) => ({ ...(await world.get(object)).metadata.annotations });

  describe('that resemble ours', () => {
    test.each([
      ['pending.example.org/approval', 'waiting: for Ada', 2],
      [`pending.${X}`, 'approved', 2],
      ['catch-up.example.org/since', 'done', 2],
      ['needs.example.org/review', '{"v":1}', 2],
      ['holders.example.org/badge', 'ada', 2],
      [`pending.${X}`, 'waiting: 3 left', 1],
      [`catch-up.${X}`, 'done UID', 1],
      [`catch-up.${X}`, 'done another-uid', 1],
      [`needs.${X}`, '{"v":1,"uid":"UID"}', 1],
      [`holders.${X}`, '{"v":1,"object":"Widget shop/widget"}', 1],
    ])('%s: %s gives a waiting key %i runs', async (name, value, runs) => {
      stopClocks();
      const object = await world.terminating([A, B, X]);
      const waiting = jest.fn(() => ({ requeueAfterMs: 60_000 }));
      const finalizers = world.registry({ [A]: waiting, [B]: waits });
      await finalizers.finalize(object);
      await annotate(object, { [name]: value.replace('UID', object.metadata.uid) });
      skipAhead(5000);
      await finalizers.finalize(object);
      expect(waiting).toHaveBeenCalledTimes(runs);
    });

    test("are neither overwritten nor removed, even under our own key's name", async () => {
      const annotations = { [`pending.${A}`]: 'approved by Ada' };
      const object = await world.delete(await world.create({ finalizers: [A, X], annotations }));
      const finalizers = operator({ [A]: { waits: 1 } });
      await finalizers.finalize(object);
      expect((await finalizers.finalize(object)).state).toBe('finalized');
      expect(await annotationsOf(object)).toEqual(annotations);
    });

    test('do not stop a key from being caught up', async () => {
      const annotations = { [`pending.${A}`]: 'approved', [`pending.${B}`]: 'failedover' };
      const object = await world.delete(await world.create({ finalizers: [B], annotations }));
      await operator({ [A]: { catchUp: true }, [B]: { after: [A] } }).finalize(object);
      expect({ log, skipped }).toEqual({ log: [A, B], skipped: [] });
    });
  });

  describe('that are forged', () => {
    const UNWANTED = { catchUp: true, when: () => false, unmatched: 'drop' };
    test.each([
      ['the only key', { [A]: {} }, [A], [A], [A]],
      ['a catchUp key', { [A]: { catchUp: true }, [B]: { after: [A] } }, [A, B], [A], [A, B]],
      ['every key', { [A]: { catchUp: true }, [B]: { after: [A] } }, [A, B], [A, B], [A, B]],
      ['a key beside one that is caught up', { [A]: {}, [B]: { catchUp: true } }, [A], [A], [A, B]],
      [
        'a key before one that is caught up',
        { [A]: {}, [B]: { catchUp: true, after: [A] } },
        [A],
        [A],
        [A, B],
      ],
      ['a key and a missing one before it', { [A]: UNWANTED, [B]: { after: [A] } }, [B], [A, B], [B]],
      ['two held keys and a missing one', { [A]: {}, [B]: {}, [C]: UNWANTED }, [A, B], [A, B, C], [A, B]],
    ])('`done` for %s does not spare a held key its handler', async (_name, keys, held, forged, runs) => {
      const object = await world.create({ finalizers: held });
      for (const key of forged) await record(object, key, 'done');
      const { state } = await operator(keys).finalize(await world.delete(object));
      expect({ log, skipped, state }).toEqual({ log: runs, skipped: [], state: 'finalized' });
    });

    test('`done` for a held key is not believed once an unrelated key has recorded its end', async () => {
      const object = await world.terminating([A, B, C]);
      await record(object, C, 'done');
      const finalizers = operator({ [A]: {}, [B]: { after: [A] }, [C]: { waits: 1 } });
      await finalizers.finalize(object);
      await finalizers.finalize(object);
      expect({ log, skipped, left: await world.get(object) }).toEqual({ log: [A, C, B, C], skipped: [] });
    });

    test('`pending` for a held key does not run it twice', async () => {
      const object = await world.terminating([A, B]);
      await record(object, A, 'pending');
      const finalizers = operator({ [A]: {}, [B]: { after: [A], waits: 1 } });
      await finalizers.finalize(object);
      await finalizers.finalize(object);
      expect(log).toEqual([A, B, B]);
    });

    test("explanations that came with another object's record say nothing of this one", async () => {
      const annotations = {
        [`pending.${A}`]: 'failed: boom',
        [`pending.${B}`]: 'waiting: 3 left',
        [`catch-up.${C}`]: 'done another-uid',
      };
      const object = await world.delete(await world.create({ finalizers: [B], annotations }));
      await operator({ [A]: { catchUp: true }, [B]: { after: [A] } }).finalize(object);
      expect({ log, skipped }).toEqual({ log: [A, B], skipped: [] });
    });

    test('an explanation does not get an unwanted key reported', async () => {
      const annotations = { [`pending.${A}`]: 'failed: boom' };
      const object = await world.delete(await world.create({ finalizers: [B], annotations }));
      await operator({ [A]: UNWANTED, [B]: { after: [A] } }).finalize(object);
      expect({ log, skipped }).toEqual({ log: [B], skipped: [] });
    });

    test('an explanation that was copied with the manifest gets the missing key reported', async () => {
      const annotations = { [`pending.${A}`]: 'failed: boom' };
      const object = await world.delete(await world.create({ finalizers: [B], annotations }));
      await operator({ [A]: { catchUp: true }, [B]: { after: [A] } }).finalize(object);
      expect({ log, skipped }).toEqual({ log: [B], skipped: [A] });
    });
  });

  describe('that are wiped or put back', () => {
    test.each([
      ['a caught-up key', { [A]: { catchUp: true }, [B]: { after: [A], waits: 1 } }, B, null],
      ['a caught-up key', { [A]: { catchUp: true }, [B]: { after: [A], waits: 1 } }, B, 'pending'],
      ['a key that keeps the object', { [A]: {}, [B]: { catchUp: true, after: [A], waits: 1 } }, A, null],
    ])('do not run %s again after a later one (%#)', async (_name, keys, held, state) => {
      const object = await world.terminating([held]);
      const finalizers = operator(keys);
      await finalizers.finalize(object);
      await finalizers.finalize(await record(object, A, state));
      expect({ log, skipped, keys: await world.keys(object) }).toEqual({ log: [A, B, B], skipped: [] });
    });

    test('do not call off a catch-up that is under way', async () => {
      const object = await world.terminating([B]);
      const finalizers = operator({ [A]: { catchUp: true, waits: 1 }, [B]: { after: [A] } });
      await finalizers.finalize(object);
      await finalizers.finalize(await record(object, A, null));
      expect({ log, skipped }).toEqual({ log: [A, A, B], skipped: [] });
    });
  });

  test('a key that kept the object is not reported as skipped after a restart', async () => {
    const object = await world.terminating([A]);
    const keys = { [A]: {}, [B]: { catchUp: true, waits: 1 } };
    await operator(keys).finalize(object);
    const restarted = operator(keys);
    await restarted.finalize(object);
    const { state } = await restarted.finalize(object);
    expect({ log, skipped, state }).toEqual({ log: [A, B, B, B], skipped: [], state: 'finalized' });
  });

  describe('that are full', () => {
    const full = async (finalizers, spare = 0) =>
      world.delete(
        await world.create({ finalizers, annotations: { n: `é${'x'.repeat(LIMIT - 3 - spare)}` } }),
      );

    test('let a held catchUp key go, and its handler does not run again', async () => {
      const object = await full([A, B]);
      const finalizers = operator({ [A]: { catchUp: true }, [B]: { after: [A], waits: 1 } });
      const first = await finalizers.finalize(object);
      expect({ err: first.err, removed: first.removed, calls: world.calls() }).toEqual({
        removed: [A],
        calls: ['get', 'patch'],
      });
      const { state } = await finalizers.finalize(object);
      expect({ log, skipped, state }).toEqual({ log: [A, B, B], skipped: [], state: 'finalized' });
    });

    test.each([
      [0, [`catch-up.${A}`, 'n']],
      [1, ['n']],
    ])('take a record that is %i bytes too long only if it fits', async (over, names) => {
      const object = await full([A, B], `catch-up.${A}done `.length + 36 - over);
      await operator({ [A]: { catchUp: true }, [B]: { waits: 1 } }).finalize(object);
      expect({
        keys: await world.keys(object),
        names: Object.keys(await annotationsOf(object)).sort(),
      }).toEqual({ keys: [B], names });
    });

    test.each([
      ['is unwanted', { when: () => false, unmatched: 'drop' }, [A], [B]],
      ['nothing comes after', {}, [], [A, B]],
    ])('do not hold an object for a missing key that %s', async (_name, options, after, runs) => {
      const { state } = await operator({ [A]: { catchUp: true, ...options }, [B]: { after } }).finalize(
        await full([B]),
      );
      expect({ log, skipped, state }).toEqual({ log: runs, skipped: [], state: 'finalized' });
    });

    test('hold a later key until there is room to record the missing one before it', async () => {
      const object = await full([B]);
      const finalizers = operator({ [A]: { catchUp: true }, [B]: { after: [A] } });
      // The fake has no limit of its own.
      const heal = world.on('patch', { containing: 'catch-up', answer: 400 });
      const refused = await finalizers.finalize(object);
      expect({ log, codes: codesOf(refused) }).toEqual({ log: [], codes: ['REJECTED'] });
      expect(refused.err.message).toContain('make room');
      heal();
      await finalizers.finalize(await annotate(object, { n: null }));
      expect(log).toEqual([A, B]);
    });
  });
}
