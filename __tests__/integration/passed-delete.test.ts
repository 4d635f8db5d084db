// A DELETE that has found an object free of keys goes through even if keys are stored in the meantime.
import { createFinalizers, reconcileLoop, watch, withFinalizers } from 'kube-finalizers';
import { A, B, C, done, throws, X } from '../behaviour/world';
import { WIDGET } from '../support/admin';
import { admin, afterTest, describeReal, realClient } from '../support/real';
import { gate, until } from '../support/until';
import { stallDeletes } from '../support/webhook';

describeReal('a delete that passes our keys', () => {
  let cleaned, skipped, pending, object;
  beforeEach(async () => {
    [cleaned, skipped, pending] = [[], [], []];
    jest.spyOn(process, 'emitWarning').mockImplementation(done);
    object = await admin.create({
      ...WIDGET,
      spec: 7,
      metadata: { name: 'w', namespace: await admin.namespace(), labels: { a: 'b' } },
    });
  });
  afterEach(() => jest.restoreAllMocks());
  const reasons = () => process.emitWarning.mock.calls.map(([text]) => text.split(': ')[1]);

  const cleans = (copy, { key, setStatus }) => (
    setStatus({ phase: 'Gone' }),
    void cleaned.push([key, copy.spec])
  );
  function registry(keys) {
    function observe(event) {
      if (event.type === 'skipped') skipped.push(event.key);
      if (event.type === 'pending') pending.push(event.object.uid);
    }
    const finalizers = createFinalizers({ client: realClient(), observe });
    for (const [key, entry] of Object.entries(keys)) finalizers.register(key, ...entry);
    return finalizers;
  }

  /** Holds the DELETE in admission until the operator has stored its keys and provisioned. `rival` is stored too. */
  async function race(reconcileOf, { rival, ends = true, ...watchOptions } = {}) {
    const [provisioned, gone] = [gate(), gate()];
    const { held } = await stallDeletes(object, provisioned);
    const deleting = admin.delete(object);
    await held;
    if (rival) await admin.setKeys(object, [rival]);
    const informer = watch(realClient(), WIDGET, { namespace: object.metadata.namespace, ...watchOptions });
    const loop = reconcileLoop(
      informer,
      reconcileOf(() => provisioned.open()),
      { onGone: () => gone.open(), onError: done },
    );
    afterTest(() => loop.stop());
    await Promise.all([deleting, ends && gone]);
    return loop;
  }
  const on = (keys) => (apply) => withFinalizers(registry(keys), apply);

  test('is repaired with no option set, in order and with retries', async () => {
    const flaky = jest.fn(cleans).mockImplementationOnce(throws);
    await race(on({ [B]: [cleans, { after: [A] }], [A]: [flaky] }));
    await until(() => cleaned.length === 2);
    expect([cleaned, skipped, await admin.get(object)]).toEqual([
      [
        [A, 7],
        [B, 7],
      ],
      [],
      undefined,
    ]);
  });

  test("is reported for a key that waits for another controller's, and for every key after it", async () => {
    await race(on({ [A]: [cleans, { afterExternal: [X] }], [B]: [cleans, { after: [A] }], [C]: [cleans] }), {
      rival: X,
    });
    expect([cleaned, skipped]).toEqual([[[C, 7]], [A, B]]);
    expect(reasons()).toEqual(Array(2).fill('the object was deleted without waiting for the key.'));
  });

  test("is not repaired for an outer wrapper once an inner one's key is skipped", async () => {
    await race((apply) => on({ [A]: [cleans] })(on({ [B]: [cleans, { afterExternal: [X] }] })(apply)), {
      rival: X,
    });
    expect([cleaned, skipped]).toEqual([[], [B, A]]);
  });

  test('is no longer repaired once the name is in use again', async () => {
    const recreates = async () =>
      void (await admin.create({ ...WIDGET, metadata: { name: 'w', namespace: object.metadata.namespace } }));
    await race(on({ [A]: [recreates], [B]: [cleans, { after: [A] }] }));
    expect([cleaned, skipped]).toEqual([[], [B]]);
  });

  test.each([{ labelSelector: 'a=b' }, { metadataOnly: true }])(
    'is only reported on the word of a watch with %j',
    async (options) => {
      await race(on({ [A]: [cleans] }), options);
      expect([cleaned, skipped]).toEqual([[], [A]]);
      expect(reasons()).toEqual(['the object went before it was seen terminating.']);
    },
  );

  test('is not blamed for an object that was deleted and forced while the watch was down', async () => {
    const informer = watch(realClient(), WIDGET, { namespace: object.metadata.namespace });
    const [provisioned, gone] = [gate(), gate()];
    const reconcile = on({ [A]: [cleans] })(() => provisioned.open());
    const loop = reconcileLoop(informer, reconcile, { onGone: () => gone.open() });
    afterTest(() => loop.stop());
    await provisioned;
    await informer.stop();
    await admin.delete(object);
    await admin.patch(object, { metadata: { finalizers: null } });
    await informer.start();
    await gone;
    expect([cleaned, reasons()]).toEqual([[], ['the object went before it was seen terminating.']]);
  });

  test("runs no repair ahead of its time because another registry's is due", async () => {
    const [slow, eager] = [60_000, 20].map((requeueAfterMs) => jest.fn(() => ({ requeueAfterMs })));
    const [one, other] = [registry({ [A]: [slow] }), registry({ [B]: [eager] })];
    await race(
      (apply) => (copy) => one.finalize(copy).then((result) => withFinalizers(other, apply)(result.object)),
      { ends: false },
    );
    await until(() => eager.mock.calls.length > 3);
    expect(slow).toHaveBeenCalledTimes(1);
  });

  test("waits for its key's only slot, and is repaired when that is free", async () => {
    const metadata = { name: 'first', namespace: object.metadata.namespace, finalizers: [A] };
    await admin.delete(await admin.create({ ...WIDGET, spec: 1, metadata }));
    const busy = gate();
    const handler = jest.fn((copy, context) => (copy.spec === 1 ? busy : cleans(copy, context)));
    await race(on({ [A]: [handler, { concurrency: 1 }] }), { ends: false });
    await until(() => pending.includes(object.metadata.uid));
    expect([handler.mock.calls.length, cleaned]).toEqual([1, []]);
    busy.open();
    await until(() => cleaned.length > 0);
    expect([cleaned, skipped]).toEqual([[[A, 7]], []]);
  });

  test('is reported if the loop stops before its repair has succeeded', async () => {
    const loop = await race(on({ [A]: [throws] }), { ends: false });
    await until(() => pending.length > 0);
    expect(skipped).toEqual([]);
    await loop.stop();
    expect(skipped).toEqual([A]);
  });

  test("is not mistaken for an object that leaves the watch's selector, nor for a clean deletion", async () => {
    const { namespace } = object.metadata;
    const other = await admin.create({
      ...WIDGET,
      metadata: { name: 'other', namespace, labels: { a: 'b' } },
    });
    const onGone = jest.fn();
    const informer = watch(realClient(), WIDGET, { namespace, labelSelector: 'a=b' });
    const loop = reconcileLoop(informer, registry({ [A]: [cleans] }).finalize, { onGone });
    afterTest(() => loop.stop());
    await until(async () => (await admin.keys(object)).length + (await admin.keys(other)).length === 2);
    await admin.patch(object, { metadata: { labels: null } });
    await admin.delete(other);
    await until(() => onGone.mock.calls.length === 2);
    expect([cleaned, skipped]).toEqual([[[A, undefined]], []]);
  });
});
