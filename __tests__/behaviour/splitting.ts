// An operator splits its one finalizer into three keys, which all name the old one in `formerly`.
import { A, B, C, done, waits, X } from './world';

const OLD = 'old.example.com/key';
const NEW = 'new.example.com/key';

export function splitting(world) {
  let ran;
  beforeEach(() => void (ran = []));
  const logged =
    (handler) =>
    (_object, { key }) => (ran.push(key), handler());
  /** A new registry each time, as after a restart. */
  const operator = (second = done) =>
    world.registry({
      [C]: [logged(done), { formerly: [OLD], after: [B] }],
      [B]: [logged(second), { formerly: [OLD], after: [A] }],
      [A]: [logged(done), { formerly: [OLD] }],
    });

  test('gives a live object all three in its place, in one patch', async () => {
    const object = await world.create({ finalizers: [OLD, X] });
    await operator().finalize(object);
    expect({ keys: (await world.keys(object)).sort(), calls: world.calls() }).toEqual({
      keys: [A, B, C, X],
      calls: ['patch'],
    });
  });

  test('runs all three, in order, for an object that is deleted during the rollout', async () => {
    const object = await world.terminating([OLD]);
    await operator().finalize(object);
    expect({ ran, left: await world.get(object) }).toEqual({ ran: [A, B, C] });
  });

  test.each([
    ['renamed', [A], [NEW, A]],
    ['renamed and rolled back', [NEW, A], [A]],
  ])('does not run a finished key again, after a later one, once it is %s', async (_name, ...releases) => {
    const object = await world.terminating([OLD]);
    for (const [first, ...formerly] of releases) {
      const keys = {
        [first]: [logged(done), { formerly: [...formerly, OLD] }],
        [B]: [logged(waits), { formerly: [OLD], after: [first] }],
      };
      await world.registry(keys).finalize(object);
    }
    expect(ran).toEqual([releases[0][0], B, B]);
  });

  test('keeps the old name until the last has finished, and runs no finished one again after a restart', async () => {
    const object = await world.terminating([OLD, X]);
    const { pending } = await operator(waits).finalize(object);
    expect({ pending: pending.map(({ key }) => key), keys: await world.keys(object) }).toEqual({
      pending: [C, B],
      keys: [OLD, X],
    });
    await operator().finalize(await world.get(object));
    expect({ ran, keys: await world.keys(object) }).toEqual({ ran: [A, B, B, C], keys: [X] });
  });

  test('keeps the old name while any of them waits, also if they have no order', async () => {
    const object = await world.terminating([OLD]);
    await world
      .registry({ [A]: [done, { formerly: [OLD] }], [B]: [waits, { formerly: [OLD] }] })
      .finalize(object);
    expect(await world.keys(object)).toEqual([OLD]);
  });

  test('shows the failure on the object, though a blocked key shares its annotation', async () => {
    const object = await world.terminating([OLD]);
    const fails = () => ({ err: new Error('boom'), message: 'the bucket is full' });
    const { pending } = await world
      .registry({ [A]: [fails, { formerly: [OLD] }], [B]: [done, { formerly: [OLD], after: [A] }] })
      .finalize(object);
    expect(await world.annotation(object, OLD)).toContain('failed: the bucket is full');
    expect(pending[1].message).toBe(`waits for ${A}`);
  });

  describe('beside a new backup that the object lacks', () => {
    const release = (backup, sibling = done) =>
      world.registry({
        [NEW]: [logged(done), backup],
        [A]: [logged(done), { formerly: [OLD], after: [NEW] }],
        [B]: [sibling, { formerly: [OLD] }],
      });

    test('does not catch it up once the one finalizer has begun', async () => {
      jest.spyOn(process, 'emitWarning').mockImplementation(done);
      const object = await world.terminating([OLD]);
      await world.registry({ [OLD]: waits }).finalize(object);
      await release({ catchUp: true }).finalize(await world.get(object));
      expect(ran).toEqual([A]);
    });

    test('shows the wait for it though another part is at work, so that `catchUp` can still run it', async () => {
      const object = await world.terminating([OLD]);
      await release({}, waits).finalize(object);
      expect(await world.annotation(object, OLD)).toContain(`waiting for ${NEW}, which is missing`);
      await release({ catchUp: true }).finalize(await world.get(object));
      expect(ran).toEqual([NEW, A]);
    });
  });

  test('says so if there is no room to record that one has finished', async () => {
    const annotations = { big: 'x'.repeat(256 * 1024 - 20) };
    const object = await world.delete(await world.create({ finalizers: [OLD], annotations }));
    world.on('patch', { containing: 'catch-up.', answer: 400 });
    const { err } = await operator().finalize(object);
    expect({ ran, message: err?.message }).toEqual({
      ran: [A],
      message: expect.stringContaining('make room'),
    });
  });

  test('cleans up for a key that a live object no longer wants, though the others take the old name', async () => {
    const object = await world.create({ finalizers: [OLD] });
    const off = { formerly: [OLD], when: () => false, unmatched: 'cleanup' };
    const keys = () => ({ [A]: [done, { formerly: [OLD] }], [B]: [logged(waits), off] });
    await world.registry(keys()).finalize(object);
    expect({ ran, keys: (await world.keys(object)).sort() }).toEqual({ ran: [B], keys: [A, B] });
  });
}
