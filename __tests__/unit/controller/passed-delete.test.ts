// An object that the server deletes while it is live and has its keys.
import { withFinalizers } from 'kube-finalizers';
import { WATCH_HOOKS } from '../../../lib/controller/types';
import { A, B, done, throws, waits, X } from '../../behaviour/world';
import { inTurn, manualInformer, takes, tick, timed, useLoop } from './loop-support';

const bed = useLoop();
const skippedMessages = () =>
  bed.events.filter(({ type }) => type === 'skipped').map(({ message }) => message);

/** Shows an object that was deleted while it was live and held its keys. */
function passDelete(informer, name, keys, beforeDeletion = done) {
  const last = bed.create(name, keys);
  informer.emit('add', last);
  const remove = () => {
    bed.change(last, { metadata: { ...last.metadata, finalizers: [] } });
    bed.cluster.delete(last);
    informer.emit('delete', structuredClone(last));
  };
  return beforeDeletion === done ? remove() : beforeDeletion().then(remove);
}

describe('a delete that passed a key', () => {
  test("is repaired if it comes before the object's first reconcile, and nothing is provisioned", async () => {
    const [informer, order, apply] = [manualInformer(), [], jest.fn()];
    const registry = (key) => bed.registry({ [key]: () => void order.push(key) });
    await bed.start(withFinalizers(registry(A), withFinalizers(registry(B), apply)), { informer });
    passDelete(informer, 'n', [A, B]);
    await tick();
    expect({ order, applied: apply.mock.calls }).toEqual({ order: [B, A], applied: [] });
  });

  test('is repaired also if the reconcile fails at first', async () => {
    const [informer, lookUp, a] = [manualInformer(), jest.fn().mockImplementationOnce(throws), jest.fn()];
    const { finalize } = bed.registry({ [A]: a });
    await bed.start((object) => (lookUp(), finalize(object)), { informer });
    passDelete(informer, 'n', [A]);
    await tick(60_000);
    expect({ runs: a.mock.calls.length, skipped: bed.told('skipped') }).toEqual({ runs: 1, skipped: [] });
  });

  test('stops a reconcile that is under way from proceeding, and is then repaired', async () => {
    const [informer, states, a] = [manualInformer(), [], jest.fn()];
    const { finalize } = bed.registry({ [A]: a });
    await bed.start(
      (object) => takes(100)().then(async () => void states.push((await finalize(object)).state)),
      { informer },
    );
    await passDelete(informer, 'n', [A], tick);
    await tick(100);
    expect({ states, runs: a.mock.calls.length }).toEqual({ states: ['gone'], runs: 0 });
    await tick(100);
    expect({ runs: a.mock.calls.length, skipped: bed.told('skipped') }).toEqual({ runs: 1, skipped: [] });
  });

  test('leaves no key pending if its name is used again during a slow handler', async () => {
    const informer = manualInformer();
    await bed.start(bed.registry({ [A]: throws, [B]: takes(6000) }).finalize, {
      informer,
    });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(4000);
    bed.create('n');
    await tick(2000);
    expect({ skipped: bed.told('skipped'), cleared: bed.told('cleared') }).toEqual({
      skipped: [A],
      cleared: [A, B],
    });
  });

  test('is not cut short by the deletion, and a new object of its name waits for the running handler', async () => {
    const [informer, a, b, apply] = [manualInformer(), timed(takes(5000)), jest.fn(), timed(done)];
    await bed.start(withFinalizers(bed.registry({ [A]: a, [B]: [b, { after: [A] }] }), apply), { informer });
    passDelete(informer, 'n', [A, B]);
    await tick(2000);
    informer.emit('add', bed.create('n'));
    await tick(60_000);
    expect({
      aborted: a.mock.calls[0][1].signal.aborted,
      applied: apply.times,
      later: b.mock.calls,
      skipped: bed.told('skipped'),
    }).toEqual({
      aborted: false,
      applied: [5000],
      later: [],
      skipped: [B],
    });
  });

  test('is not repaired if its name is in use again, which the informer has yet to show', async () => {
    const [informer, a] = [manualInformer(), jest.fn()];
    await bed.start(bed.registry({ [A]: a }).finalize, { informer });
    passDelete(informer, 'n', [A]);
    bed.create('n');
    await tick(60_000);
    expect({ runs: a.mock.calls, messages: skippedMessages() }).toEqual({
      runs: [],
      messages: [expect.stringMatching(/its name is in use again$/)],
    });
  });

  test.each([
    [undefined, [], [B]],
    [true, [A, B], []],
    [false, [B], []],
  ])(
    'cannot wait for a missing key: with `catchUp: %s` it runs %j and reports %j',
    async (catchUp, ran, skipped) => {
      const informer = manualInformer();
      await bed.start(bed.registry({ [A]: [done, { catchUp }], [B]: [done, { after: [A] }] }).finalize, {
        informer,
      });
      passDelete(informer, 'n', [B]);
      await tick(60_000);
      expect({ ran: bed.told('handled'), skipped: bed.told('skipped') }).toEqual({ ran, skipped });
    },
  );

  test('is not repaired for a key that a person had just taken off', async () => {
    const [informer, object] = [manualInformer(), bed.create('n', [A, B])];
    await bed.start(bed.registry({ [A]: done, [B]: done }).finalize, { informer });
    informer.emit('add', object);
    await tick();
    const last = bed.edit(object, { finalizers: [] });
    bed.cluster.delete(last);
    informer.emit('delete', { ...last, metadata: { ...last.metadata, finalizers: [B] } });
    await tick(60_000);
    expect({ ran: bed.told('handled'), skipped: bed.told('skipped') }).toEqual({ ran: [B], skipped: [A] });
  });

  test('takes its turn for a slot while deletions keep coming', async () => {
    const [informer, a] = [manualInformer(), timed(takes(100))];
    await bed.start(bed.registry({ [A]: [a, { concurrency: 1 }] }).finalize, { informer });
    for (let index = 0; index < 20; index++) {
      if (index === 3) await passDelete(informer, 'passed', [A], tick);
      informer.emit('add', bed.cluster.get(bed.deleted(`w${index}`, [A])));
      await tick(50);
    }
    expect(a.mock.calls.findIndex(([{ metadata }]) => metadata.name === 'passed')).toBe(3);
  });

  test('is reported as skipped after it has been paused for a minute', async () => {
    const [informer, a] = [manualInformer(), jest.fn()];
    const outer = bed.registry(
      { [B]: done },
      { pause: () => ({ message: 'no', requeueAfterMs: 3_600_000 }) },
    );
    await bed.start(withFinalizers(outer, withFinalizers(bed.registry({ [A]: a }), done)), { informer });
    await passDelete(informer, 'n', [B, A], tick);
    await tick(59_000);
    expect(bed.told('skipped')).toEqual([]);
    await tick(1000);
    expect({ skipped: bed.told('skipped'), runs: a.mock.calls }).toEqual({ skipped: [A, B], runs: [] });
  });
});

test('a cleanup that the watch missed is not reported as skipped, if the reply to its removal was lost', async () => {
  const [informer, a, object] = [manualInformer(), jest.fn(), bed.create()];
  informer[WATCH_HOOKS].witnessed = () => false;
  await bed.start(bed.registry({ [A]: a }).finalize, { informer });
  informer.emit('add', object);
  await tick();
  bed.cluster.delete(object);
  a.mockImplementation(() => void bed.cluster.inject({ verb: 'update', answer: 'lost', times: 1 }));
  bed.loop.enqueue(object.metadata);
  await tick(5000);
  informer.emit('delete', object);
  await tick();
  expect({ runs: a.mock.calls.length, skipped: skippedMessages() }).toEqual({ runs: 1, skipped: [] });
});

describe('a registry that no live copy had reached', () => {
  let informer, order;
  const registry = (key) => bed.registry({ [key]: () => void order.push(key) });
  const nested = (...steps) => withFinalizers(registry(A), [...steps, withFinalizers(registry(B), done)]);
  const after = (lookUp, reconcile) => async (object) => (await lookUp(object), reconcile(object));
  const failsWhenTerminating = ({ metadata }) => metadata.deletionTimestamp && throws();
  beforeEach(() => void ([informer, order] = [manualInformer(), []]));

  test.each([
    ['the delete came during a look-up', () => after(takes(100), nested())],
    ['a step before it was waiting', () => nested(waits)],
    ['the first look-up after the delete failed', () => after(inTurn(done, throws, done), nested(waits))],
  ])('cleans up before the wrapper around it, if %s', async (_name, reconcileOf) => {
    await bed.start(reconcileOf(), { informer });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(60_000);
    expect({ order, skipped: bed.told('skipped') }).toEqual({ order: [B, A], skipped: [] });
  });

  test('leaves no key both uncleaned and unreported, if the reconcile does not await the wrapper', async () => {
    const reconcile = after(takes(100), nested());
    await bed.start((object) => void reconcile(object), { informer });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(60_000);
    expect([...order, ...bed.told('skipped')]).toEqual([B, A]);
  });

  test('keeps the wrapper around it from cleaning up, if it is never reached', async () => {
    await bed.start(after(failsWhenTerminating, nested(waits)), { informer });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(600_000);
    expect({ order, messages: skippedMessages(), tries: bed.onError.mock.calls.length }).toEqual({
      order: [],
      messages: [expect.stringMatching(/did not call `finalize` for its last copy$/)],
      tries: 8,
    });
  });

  test.each([
    ['returns', done],
    ['throws', throws],
  ])(
    'is reported with the others, and nothing runs, if the reconcile %s before it calls the wrapper',
    async (_name, end) => {
      const reconcile = nested();
      await bed.start((object) => (object.metadata.deletionTimestamp ? end() : reconcile(object)), {
        informer,
      });
      await passDelete(informer, 'n', [A, B, X], tick);
      await tick(600_000);
      expect({ order, skipped: bed.told('skipped') }).toEqual({ order: [], skipped: [B, A] });
    },
  );

  test('is looked for again if the reconcile fails after it has reached another', async () => {
    const [one, other, flaky] = [registry(A), registry(B), inTurn(throws, throws, done)];
    await bed.start(async (object) => (await one.finalize(object), flaky(), other.finalize(object)), {
      informer,
    });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(500);
    expect(order).toEqual([A, B]);
  });

  test('is looked for once, if the reconcile reaches another and then asks for a delay', async () => {
    const { finalize } = registry(A);
    const reconcile = jest.fn((object) => finalize(object).then(waits));
    await bed.start(reconcile, { informer });
    await passDelete(informer, 'n', [A, X], tick);
    await tick(60_000);
    expect(reconcile).toHaveBeenCalledTimes(2);
  });

  test('is found beside another, once the reconcile gets that far', async () => {
    const [one, other] = [registry(A), registry(B)];
    const reconcile = async (object) => {
      if (!(await one.finalize(object)).proceed) await other.finalize(object);
    };
    await bed.start(after(inTurn(done, throws, done), reconcile), { informer });
    await passDelete(informer, 'n', [A, B], tick);
    await tick(500);
    expect(order).toEqual([A, B]);
  });

  test.each([
    [[A], 0],
    [[A, B], 1],
  ])('is named to `onError` if the loop stops first: %j give %i errors', async (keys, count) => {
    await bed.start(registry(A).finalize, { informer });
    informer.on('delete', () => void bed.loop.stop());
    await passDelete(informer, 'n', keys, tick);
    await tick();
    expect(bed.onError.mock.calls.map(([{ message }]) => message)).toEqual(
      Array(count).fill(expect.stringContaining(`without waiting for ${A}, ${B}, and the loop stopped`)),
    );
  });

  test('is looked for once, if the reconcile finishes without any', async () => {
    const reconcile = jest.fn();
    await bed.start(reconcile, { informer });
    passDelete(informer, 'n', [X]);
    await tick(60_000);
    expect(reconcile).toHaveBeenCalledTimes(1);
  });
});

describe('a repair that was paused', () => {
  test('goes on when the pause is over, although no read succeeded for a minute', async () => {
    const [informer, a] = [manualInformer(), jest.fn()];
    const pause = inTurn(() => ({ message: 'no', requeueAfterMs: 1000 }), done);
    await bed.start(bed.registry({ [A]: a }, { pause }).finalize, { informer });
    await passDelete(informer, 'n', [A], tick);
    await tick();
    bed.cluster.inject({ verb: 'get', answer: 403, times: 8 });
    await tick(600_000);
    expect({ runs: a.mock.calls.length, skipped: bed.told('skipped') }).toEqual({ runs: 1, skipped: [] });
  });

  test('is skipped with the cause, if `pause` keeps failing', async () => {
    const informer = manualInformer();
    const { finalize } = bed.registry({ [A]: done }, { pause: () => false });
    await bed.start(finalize, { informer });
    await passDelete(informer, 'n', [A], tick);
    await tick(60_000);
    expect(skippedMessages()).toEqual([expect.stringContaining('for a minute: `pause` returned a boolean')]);
  });
});
