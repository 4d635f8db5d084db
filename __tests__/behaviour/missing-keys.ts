// A terminating object lacks a key that others come after. It was never added, or a person took it off.
import { releaseKeys, withFinalizers } from 'kube-finalizers';
import { WIDGET } from '../support/admin';
import { until } from '../support/until';
import { A, B, C, done, skipAhead, throws, waits } from './world';

const [BACKUP, DROP, OTHER] = [A, B, C];
const RENAMED = 'renamed.example.com/key';
const HOUR = 3_600_000;

export function missingKeys(world) {
  let ran, events;
  beforeEach(() => {
    [ran, events] = [[], []];
    jest.spyOn(process, 'emitWarning').mockImplementation(done);
  });
  const logged =
    (handler = done) =>
    (object, context) => (ran.push(context.key), handler(object, context));
  const told = (wanted) => events.filter(({ type }) => type === wanted).map(({ key }) => key);
  /** A new, paced registry each time, as after a restart. */
  const registry = (keys, options?) =>
    world.registry(keys, { paced: true, observe: (event) => events.push(event), ...options });
  const operator = (backup = {}, drop = {}, options?) =>
    registry({ [BACKUP]: [logged(), backup], [DROP]: [logged(), { after: [BACKUP], ...drop }] }, options);
  const call = async (finalizers, object) => finalizers.finalize(await world.get(object));
  const WAITS = {
    key: DROP,
    reason: 'blocked',
    message: expect.stringContaining(`waiting for ${BACKUP}, which is missing`),
  };
  const WHEN = { when: ({ spec }) => spec.backup, unmatched: 'drop' };

  describe('holds up the later keys', () => {
    test('if it was switched on, and the object deleted, while the operator restarted', async () => {
      const object = await world.create({}, { spec: { backup: false } });
      await operator(WHEN).finalize(object);
      await world.edit(object, { spec: { backup: true } });
      await world.delete(object);
      const result = await call(operator(WHEN), object);
      expect({ ran, result }).toMatchObject({ ran: [], result: { requeue: true, pending: [WAITS] } });
      const said = await world.annotation(object, DROP);
      expect(said).toMatch(/^blocked: .*`kubectl finalizers remove .* --key a\.example\.com\/key`/);
      expect(said).toMatch(/`catchUp: true`, but only if no later key has started/);
    });

    test('and raises a Warning Event, since only a person can end the wait', async () => {
      await operator({}, {}, { events: 'problems' }).finalize(await world.terminating([DROP]));
      expect(await until(async () => (await world.events())[0])).toMatchObject({
        type: 'Warning',
        reason: 'CleanupBlocked',
        message: expect.stringContaining(`waiting for ${BACKUP}, which is missing`),
      });
    });

    test.each([false, true])(
      'if it was renamed, and the release rolled back during the backup (`releaseKeys`: %s)',
      async (released) => {
        const object = await world.create();
        await operator().finalize(object);
        const upgraded = registry({
          [RENAMED]: [waits, { formerly: [BACKUP] }],
          [DROP]: [logged(), { after: [RENAMED] }],
        });
        await call(upgraded, object);
        await upgraded.finalize(await world.delete(object));
        const { namespace } = object.metadata;
        if (released)
          await releaseKeys({ client: world.client, resource: WIDGET, keys: [RENAMED], namespace });
        const { pending } = await call(operator(), object);
        expect({ ran, pending, keys: await world.keys(object) }).toEqual({
          ran: [],
          pending: [WAITS],
          keys: released ? [DROP] : [RENAMED, DROP],
        });
      },
    );

    test('for good, through restarts, while unrelated keys finish', async () => {
      const object = await world.terminating([DROP, OTHER]);
      for (const ms of [0, 1000 * HOUR]) {
        const finalizers = operator({}, { giveUpAfterMs: 0 });
        finalizers.register(OTHER, logged());
        await call(finalizers, object);
        skipAhead(ms);
        expect((await call(finalizers, object)).pending).toEqual([WAITS]);
      }
      expect(ran).toEqual([OTHER]);
    });

    test.each([
      ['an unknown `after`', { after: ['typo.example.com/key'] }, {}],
      ['an unknown `before`', { before: ['typo.example.com/key'] }, {}],
      ['a broken `when`', { when: throws, unmatched: 'keep' }, {}],
      ['a broken `pause`', {}, { pause: throws }],
    ])(
      'also after %s, whose `failed:` annotation no run of a handler wrote',
      async (_name, drop, options) => {
        const object = await world.terminating([DROP]);
        await registry({ [DROP]: [logged(), drop] }, options).finalize(object);
        expect(await world.annotation(object, DROP)).toMatch(/^failed: /);
        expect({ pending: (await call(operator(), object)).pending, ran }).toEqual({
          pending: [WAITS],
          ran: [],
        });
        await call(operator({}, drop, options), object);
        expect({ pending: (await call(operator(), object)).pending, ran }).toEqual({
          pending: [WAITS],
          ran: [],
        });
      },
    );

    test('also after a read has been refused', async () => {
      const object = await world.terminating([DROP]);
      const unaware = registry({ [DROP]: logged() });
      world.on('get', { answer: 403, times: 1 });
      await call(unaware, object);
      expect({ pending: (await call(operator(), object)).pending, ran }).toEqual({
        pending: [WAITS],
        ran: [],
      });
    });

    test('also if a request failed while the later key was about to be dropped', async () => {
      const object = await world.terminating([DROP], { spec: { backup: false } });
      world.on('update', { answer: 403, times: 1 });
      await call(operator({}, WHEN), object);
      expect(await world.annotation(object, DROP)).toMatch(/^failed: .*Could not update/);
      await world.edit(object, { spec: { backup: true } });
      const { pending } = await call(operator({}, WHEN), object);
      expect({ pending, ran }).toEqual({ pending: [WAITS], ran: [] });
    });

    test.each([
      ['its own name', [OTHER, DROP], {}],
      ['a name that it shares', [RENAMED], { formerly: [RENAMED] }],
    ])(
      'also if a key in between, held under %s, was dropped and is wanted again',
      async (_name, held, split) => {
        const object = await world.terminating(held, { spec: { backup: false } });
        const keys = {
          [BACKUP]: logged(),
          [OTHER]: [logged(), { after: [BACKUP], ...WHEN, ...split }],
          [DROP]: [logged(), { after: [OTHER], ...split }],
        };
        await call(registry(keys), object);
        await world.edit(object, { spec: { backup: true } });
        const { pending } = await call(registry(keys), object);
        expect({ pending, ran }).toEqual({ pending: [WAITS], ran: [] });
      },
    );

    test('if the order is declared with `before`', async () => {
      const finalizers = registry({ [DROP]: logged(), [BACKUP]: [logged(), { before: [DROP] }] });
      const { pending } = await finalizers.finalize(await world.terminating([DROP]));
      expect({ pending, ran }).toEqual({ pending: [WAITS], ran: [] });
    });
  });

  describe('is waited for until', () => {
    async function waiting() {
      const object = await world.terminating([DROP]);
      expect((await operator().finalize(object)).pending).toEqual([WAITS]);
      return object;
    }

    test.each([
      [true, [BACKUP, DROP]],
      [false, [DROP]],
    ])('it is registered with `catchUp: %s`', async (catchUp, runs) => {
      const { state } = await call(operator({ catchUp }), await waiting());
      expect({ state, ran, skipped: told('skipped') }).toEqual({
        state: 'finalized',
        ran: runs,
        skipped: [],
      });
    });

    test.each([
      ['has finished meanwhile', {}],
      ['comes after it too, and is missing as well', { after: [BACKUP] }],
    ])('it is registered with `catchUp: true`, beside a key that %s', async (_name, options) => {
      const object = await world.terminating(options.after ? [DROP] : [DROP, OTHER]);
      for (const backup of [{}, { catchUp: true }]) {
        const finalizers = operator(backup);
        finalizers.register(OTHER, done, options);
        await call(finalizers, object);
      }
      expect({ ran, left: await world.get(object) }).toEqual({ ran: [BACKUP, DROP] });
    });

    test('its own `giveUpAfterMs` has passed', async () => {
      const object = await world.terminating([DROP]);
      skipAhead(2 * HOUR);
      const finalizers = operator({ giveUpAfterMs: HOUR });
      expect((await finalizers.finalize(object)).pending).toEqual([WAITS]);
      skipAhead(HOUR - 60_000);
      expect((await call(finalizers, object)).pending).toEqual([WAITS]);
      skipAhead(60_000);
      const { state } = await call(finalizers, object);
      expect({ state, ran, gaveUp: told('gaveUp') }).toEqual({
        state: 'finalized',
        ran: [DROP],
        gaveUp: [BACKUP],
      });
      await until(async () => (await world.events()).some(({ reason }) => reason === 'CleanupAbandoned'));
    });

    test('`when` no longer wants it', async () => {
      const object = await world.terminating([DROP], { spec: { backup: true } });
      const finalizers = operator(WHEN);
      await finalizers.finalize(object);
      await finalizers.finalize(await world.edit(object, { spec: { backup: false } }));
      expect(ran).toEqual([DROP]);
    });
  });

  describe('is not waited for', () => {
    const failingDrop = () =>
      registry({ [BACKUP]: logged(), [DROP]: [logged(throws), { after: [BACKUP] }] }, { annotate: false });

    test('once it has finished, which the patch that removes it records', async () => {
      const object = await world.terminating([BACKUP, DROP]);
      const paused = operator(
        {},
        {},
        { annotate: false, pause: () => (ran.length > 0 ? { message: 'no' } : undefined) },
      );
      await paused.finalize(object);
      expect(world.calls()).toEqual(['get', 'patch']);
      await call(operator(), object);
      expect(ran).toEqual([BACKUP, DROP]);
    });

    test('after a restart, though the server refused everything for a moment', async () => {
      const object = await world.terminating([BACKUP, DROP]);
      world.on('patch', { times: 1, answer: 403 });
      const first = registry(
        { [BACKUP]: logged(), [DROP]: [waits, { after: [BACKUP] }] },
        { annotate: false },
      );
      skipAhead((await first.finalize(object)).requeueAfterMs);
      await call(first, object);
      await call(operator(), object);
      expect(ran).toEqual([BACKUP, DROP]);
    });

    test('by the process that saw it finish, though its record is refused, which keeps no key', async () => {
      const object = await world.terminating([BACKUP, DROP]);
      world.on('patch', { containing: 'catch-up.', answer: 400 });
      const { removed } = await failingDrop().finalize(object);
      expect({ removed, ran }).toEqual({ removed: [BACKUP], ran: [BACKUP, DROP] });
    });

    test.each([
      ['in this process', true, { annotate: false }],
      ['after a restart', false, {}],
    ])('if a person removed it from the terminating object, %s', async (_name, sameProcess, options) => {
      const object = await world.terminating([BACKUP, DROP]);
      const make = () => registry({ [BACKUP]: waits, [DROP]: [logged(), { after: [BACKUP] }] }, options);
      const first = make();
      await first.finalize(object);
      await world.setKeys(object, [DROP]);
      await call(sameProcess ? first : make(), object);
      expect(ran).toEqual([DROP]);
    });

    test('once a later key has started, since it could no longer run', async () => {
      const object = await world.terminating([DROP]);
      await registry({ [DROP]: logged(waits) }).finalize(object);
      await call(operator(), object);
      expect(ran).toEqual([DROP, DROP]);
    });

    test('by an outer wrapper, whose `apply` may never have reached the inner one', async () => {
      const inner = withFinalizers(registry({ [BACKUP]: logged() }), done);
      await withFinalizers(registry({ [DROP]: logged() }), inner)(await world.terminating([DROP]));
      expect(ran).toEqual([DROP]);
    });
  });

  test('is an error if it is given up, and the record of that is refused', async () => {
    const object = await world.terminating([DROP]);
    world.on('patch', { containing: 'catch-up.', answer: 400 });
    skipAhead(HOUR);
    const { err } = await operator({ giveUpAfterMs: 0 }).finalize(object);
    expect({ ran, code: err?.code }).toEqual({ ran: [], code: 'REJECTED' });
  });

  describe('with `catchUp`, runs first', () => {
    test.each([
      ['lacks its keys', undefined],
      ['holds its keys', [DROP]],
    ])('although a saved manifest that %s said that the drop had started', async (_name, finalizers) => {
      const annotations = { [`pending.${DROP}`]: 'failed: long ago' };
      const object = await world.create({ annotations, finalizers }, { spec: { backup: false } });
      await operator({ ...WHEN, catchUp: true }).finalize(object);
      expect(await world.annotation(object, DROP)).toBeUndefined();
      await world.edit(object, { spec: { backup: true } });
      await operator({ ...WHEN, catchUp: true }).finalize(await world.delete(object));
      expect(ran).toEqual([BACKUP, DROP]);
    });

    test("in an inner wrapper, on an object that has only the outer one's key", async () => {
      const object = await world.terminating([DROP]);
      const backup = logged(jest.fn().mockImplementationOnce(waits));
      const nest = () =>
        withFinalizers(
          registry({ [DROP]: logged() }),
          withFinalizers(registry({ [BACKUP]: [backup, { catchUp: true }] }), done),
        );
      await nest()(object);
      expect(ran).toEqual([BACKUP]);
      await nest()(await world.get(object));
      expect({ ran, left: await world.get(object) }).toEqual({ ran: [BACKUP, BACKUP, DROP] });
    });

    test("but not in an inner wrapper once the outer one's cleanup has started", async () => {
      const object = await world.terminating([DROP]);
      await registry({ [DROP]: waits }).finalize(object);
      const inner = withFinalizers(registry({ [BACKUP]: [logged(), { catchUp: true }] }), done);
      await withFinalizers(registry({ [DROP]: logged() }), inner)(await world.get(object));
      expect({ ran, skipped: told('skipped') }).toEqual({ ran: [DROP], skipped: [BACKUP] });
    });
  });
}
