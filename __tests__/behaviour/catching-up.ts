import { forcedOps, cancelCatchUp } from '../../lib/reporting/catch-up';
import { A, B, C, codesOf, done, throws, waits, X } from './world';

const [BACKUP, DROP, OTHER] = [A, B, C];
const [ON, OFF] = [{ spec: { backup: true } }, { spec: { backup: false } }];
const WHEN = { when: ({ spec }) => spec.backup, unmatched: 'drop' };

export function catchingUp(world) {
  let log, skipped;
  beforeEach(() => {
    [log, skipped] = [[], []];
    jest.spyOn(process, 'emitWarning').mockImplementation(done);
  });
  const logged = (handler) => (object, context) => (log.push(context.key), handler(object, context));
  /** A new registry each time, as after a restart. */
  const operator = ({ backup = done, drop = done, other, catchUp = true } = {}, options = {}) =>
    world.registry(
      {
        [BACKUP]: [logged(backup), { ...WHEN, catchUp }],
        [DROP]: [logged(drop), { after: [BACKUP] }],
        ...(other && { [OTHER]: logged(other) }),
      },
      { observe: ({ type, key }) => type === 'skipped' && skipped.push(key), events: 'off', ...options },
    );
  const recordOf = async (object, key) =>
    (await world.get(object)).metadata.annotations?.[`catch-up.${key}`]?.replace(object.metadata.uid, 'uid');
  const annotate = (object, ops) => {
    const { path, value } = ops.at(-1);
    const name = path.split('/')[3]?.replace('~1', '/');
    return world.edit(object, { metadata: { annotations: name ? { [name]: value } : value } });
  };

  test('backs up before the drop although the deletion overtook the key, with each step on record first', async () => {
    const object = await world.terminating([DROP], ON);
    const records = [];
    const look = async () => void records.push(await recordOf(object, BACKUP));
    const result = await operator({ backup: look, drop: look }).finalize(object);
    expect([log, records, result.state, result.removed]).toEqual([
      [BACKUP, DROP],
      ['pending uid', 'done uid'],
      'finalized',
      [DROP],
    ]);
  });

  test.each([false, true])(
    'backs up before a drop that another missing key comes after (whose catchUp is %s)',
    async (catchUp) => {
      const finalizers = operator();
      finalizers.register(OTHER, logged(done), { after: [DROP], catchUp });
      const { state } = await finalizers.finalize(await world.terminating([DROP], ON));
      expect({ log, skipped, state }).toEqual({
        log: catchUp ? [BACKUP, DROP, OTHER] : [BACKUP, DROP],
        skipped: [],
        state: 'finalized',
      });
    },
  );

  test('reports a key that it is too late for once, even if the reply to its record is lost', async () => {
    const object = await world.terminating([OTHER], ON);
    world.on('patch', { answer: 'lost', times: 1 });
    const finalizers = operator({ other: waits });
    await finalizers.finalize(object);
    await finalizers.finalize(object);
    expect({ skipped, record: await recordOf(object, BACKUP) }).toEqual({
      skipped: [BACKUP],
      record: 'skipped uid',
    });
  });

  test('reports a key that it is too late for when the only key left is a retired one', async () => {
    const finalizers = operator();
    finalizers.retire(OTHER);
    const { state } = await finalizers.finalize(await world.terminating([OTHER], ON));
    expect({ log, skipped, state }).toEqual({ log: [], skipped: [BACKUP], state: 'finalized' });
  });

  test('is off with `catchUp: false`', async () => {
    await operator({ catchUp: false }).finalize(await world.terminating([DROP], ON));
    expect(log).toEqual([DROP]);
  });

  test('costs no request where the key is held', async () => {
    await operator().finalize(await world.terminating([BACKUP, DROP], ON));
    expect([log, world.calls()]).toEqual([
      [BACKUP, DROP],
      ['get', 'patch', 'update'],
    ]);
  });

  test('explains a caught-up key, and carries on with it after a restart', async () => {
    const object = await world.terminating([DROP], ON);
    const { pending } = await operator({ backup: waits }).finalize(object);
    expect(pending).toMatchObject([
      { key: BACKUP, reason: 'waiting' },
      { key: DROP, message: `waits for ${BACKUP}` },
    ]);
    expect(await world.annotation(object, BACKUP)).toMatch(/^waiting: /);
    await operator({ drop: waits }).finalize(object);
    expect([log, await world.annotation(object, BACKUP)]).toEqual([[BACKUP, BACKUP, DROP], undefined]);
  });

  test.each([
    ['was held', [BACKUP, DROP], [BACKUP, DROP, DROP]],
    ['was caught up', [DROP], [BACKUP, DROP, DROP]],
  ])(
    'does not back up again after a restart if the key %s, with no annotation to go by',
    async (_name, keys, runs) => {
      const object = await world.terminating(keys, ON);
      await operator({ drop: throws }, { annotate: false }).finalize(object);
      await operator({}, { annotate: false }).finalize(object);
      expect([log, skipped, await world.get(object)]).toEqual([runs, [], undefined]);
    },
  );

  test('does not back up once the drop has started, though the spec then asks for it', async () => {
    const object = await world.terminating([DROP], OFF);
    await operator({ drop: throws }, { annotate: false }).finalize(object);
    await operator().finalize(await world.edit(object, ON));
    expect(log).toEqual([DROP, DROP]);
  });

  test.each([
    ['is under way', { drop: waits, other: waits }],
    ['has finished', { other: waits }],
  ])('reports, and does not run, a backup that an upgrade adds when the drop %s', async (_name, handlers) => {
    const object = await world.terminating([DROP, OTHER], ON);
    await operator({ ...handlers, catchUp: false }).finalize(object);
    await operator({ other: done }).finalize(object);
    expect([log.includes(BACKUP), skipped, await world.get(object)]).toEqual([false, [BACKUP], undefined]);
  });

  test('keeps a finished key to hold the object, which satisfies `after` and is not run again', async () => {
    const object = await world.terminating([OTHER, X]);
    const make = (backup) =>
      world.registry({
        [OTHER]: logged(done),
        [BACKUP]: [logged(backup), { catchUp: true, after: [OTHER] }],
      });
    const { pending } = await make(waits).finalize(object);
    expect([await world.keys(object), pending[0]]).toEqual([
      [OTHER, X],
      { key: OTHER, reason: 'blocked', message: `holds the object for ${BACKUP}` },
    ]);
    expect((await make(done).finalize(object)).state).toBe('finalized');
    expect([log, await world.keys(object)]).toEqual([[OTHER, BACKUP, BACKUP], [X]]);
  });

  test('catches nothing up on an object that holds none of our keys', async () => {
    expect((await operator().finalize(await world.terminating([X], ON))).state).toBe('finalized');
    expect([log, world.calls()]).toEqual([[], []]);
  });

  test('ignores a record that was copied from another object', async () => {
    const annotations = { [`catch-up.${BACKUP}`]: 'done another-uid' };
    await operator().finalize(
      await world.delete(await world.create({ finalizers: [DROP], annotations }, ON)),
    );
    expect(log).toEqual([BACKUP, DROP]);
  });

  test('does not bring back a key that was removed by force, also after a restart', async () => {
    const object = await world.terminating([BACKUP, DROP], ON);
    await operator({ backup: throws }).finalize(object);
    await world.setKeys(object, [DROP]);
    await operator({ drop: waits }).finalize(object);
    await operator().finalize(object);
    expect(log).toEqual([BACKUP, DROP, DROP]);
  });

  test.each([
    ['a caught-up key that is cancelled', [DROP], cancelCatchUp],
    ['a key that the command removes', [BACKUP, DROP], forcedOps],
  ])('goes on without %s', async (_name, keys, opsFor) => {
    const object = await world.terminating(keys, ON);
    await operator({ backup: throws }, { annotate: false }).finalize(object);
    await annotate(object, opsFor(await world.get(object), BACKUP));
    await operator().finalize(await world.setKeys(object, [DROP]));
    expect([log, await world.get(object)]).toEqual([[BACKUP, DROP], undefined]);
  });

  test('starts no handler while its record is refused, and names the way out', async () => {
    const object = await world.terminating([DROP, OTHER], ON);
    const heal = world.on('patch', { containing: 'catch-up', answer: 400 });
    const refused = await operator({ other: done }).finalize(object);
    expect([log, codesOf(refused)]).toEqual([[], ['REJECTED']]);
    expect(refused.err.message).toContain('kubectl finalizers remove --key');
    heal();
    await operator({ other: done }).finalize(object);
    expect(log).toEqual([BACKUP, OTHER, DROP]);
  });

  test('holds the drop while the `when` of a key that may need catching up fails', async () => {
    const object = await world.terminating([DROP], { spec: {} });
    expect([codesOf(await operator().finalize(object)), log]).toEqual([['WHEN_FAILED'], []]);
    await operator().finalize(await world.edit(object, ON));
    expect(log).toEqual([BACKUP, DROP]);
  });

  test('detached, has each record stored before the next handler starts', async () => {
    const finalizers = operator({}, { client: undefined });
    let object = await world.terminating([DROP], ON);
    const steps = [];
    for (let call = 0; call < 3; call++) {
      const result = await finalizers.finalize(object);
      steps.push([result.updated, [...log]]);
      ({ object } = result);
    }
    expect(steps).toEqual([
      [true, []],
      [true, [BACKUP]],
      [true, [BACKUP, DROP]],
    ]);
  });
}
