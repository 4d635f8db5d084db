// In a file of its own, so that other tests run while it waits.
import { setTimeout as delay } from 'node:timers/promises';
import { finalize, KEY } from '../support/connecting';
import { admin, describeReal, realClient } from '../support/real';
import { webhookOn } from '../support/webhook';

describeReal("a webhook that takes longer than a read's deadline", () => {
  test('does not keep a key from being removed', async () => {
    const metadata = { name: 'slow', namespace: await admin.namespace(), finalizers: [KEY] };
    const object = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    await webhookOn(object, () => delay(16_000));
    await admin.delete(object);
    const handler = jest.fn();
    const client = realClient();
    const { err } = await finalize(client, await admin.get(object), { handler });
    expect({ err, left: await admin.get(object), runs: handler.mock.calls.length }).toEqual({ runs: 1 });
  });
});
