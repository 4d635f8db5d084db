// A program can have release 0.2 installed beside this one, with the loop from one and a registry from the other.
import path from 'node:path';
import * as current from 'kube-finalizers';
import * as currentKit from 'kube-finalizers/testing';
import { A, waits } from '../behaviour/world';
import { WIDGET } from '../support/admin';
import { INSTALL_TIMEOUT_MS } from '../support/installed';
import { takes, tick, timed, untilAborted } from '../unit/controller/loop-support';
import { buildRelease } from './release';

const copies = { current: { ...current, ...currentKit } };
beforeAll(async () => {
  const dist = path.join(await buildRelease('0.2.0'), 'dist');
  copies['0.2'] = { ...jest.requireActual(dist), ...jest.requireActual(path.join(dist, 'testing')) };
}, INSTALL_TIMEOUT_MS);

describe.each([
  ['0.2', 'current'],
  ['current', '0.2'],
])('a %s registry under a %s loop', (ofRegistry, ofLoop) => {
  let cluster, term, events, onError;
  beforeEach(() => {
    jest.useFakeTimers();
    [cluster, term, events, onError] = [
      copies[ofRegistry].fakeCluster(),
      new AbortController(),
      [],
      jest.fn(),
    ];
  });
  afterEach(() => (term.abort(), jest.useRealTimers()));

  async function run(count, handler, options = {}, before = async () => {}) {
    for (let index = 0; index < count; index++)
      cluster.delete(
        cluster.create({ ...WIDGET, metadata: { namespace: 'n', name: `w${index}`, finalizers: [A] } }),
      );
    const observe = ({ type }) => events.push(type);
    const finalizers = copies[ofRegistry].createFinalizers({ client: cluster.client, observe });
    finalizers.register(A, handler, options);
    const reconcile = (object) => before().then(async () => void (await finalizers.finalize(object)));
    copies[ofLoop].reconcileLoop(cluster.informer(WIDGET), reconcile, { signal: term.signal, onError });
    await tick();
  }

  test('passes a slot along, though the reconcile waits first', async () => {
    const handler = timed(takes(100));
    await run(5, handler, { concurrency: 1 }, takes(600));
    await tick(10_000);
    expect({ most: handler.most, left: cluster.list(WIDGET) }).toEqual({ most: 1, left: [] });
  });

  test('keeps its due times', async () => {
    const handler = timed(waits);
    await run(1, handler);
    await tick(10_000);
    expect(handler.times).toEqual([0, 5000, 10_000]);
  });

  test('runs no more slow handlers than there are workers, and they hear the abort', async () => {
    const handler = timed(untilAborted);
    await run(40, handler);
    await tick(20_000);
    term.abort();
    await tick();
    expect({
      most: handler.most,
      aborted: handler.mock.calls.every(([, { signal }]) => signal.aborted),
      errors: onError.mock.calls,
    }).toEqual({ most: 16, aborted: true, errors: [] });
  });

  if (ofLoop === 'current')
    test('is not taken to hang in a slow handler, and forgets its objects when the loop ends', async () => {
      await run(1, () => takes(100_000)().then(waits), { timeoutMs: 200_000 });
      await tick(101_000);
      term.abort();
      await tick();
      expect({ last: events.at(-1), errors: onError.mock.calls }).toEqual({ last: 'cleared', errors: [] });
    });
});
