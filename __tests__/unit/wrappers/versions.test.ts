// A process may hold two copies of the package. Those of one version work together, and others refuse each other.
import { readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import * as ours from 'kube-finalizers';
import { VERSION } from '../../../lib/base/versions';
import { version } from '../../../package.json';
import { A, B, done } from '../../behaviour/world';
import { batcher } from '../../support/routes';
import { takes, tick, timed, useLoop } from '../controller/loop-support';

const bed = useLoop();
const FILE = require.resolve('../../../lib/base/versions');

/** Another copy of the package, whose source differs from ours in its version alone. */
function copyOf(itsVersion) {
  const source = readFileSync(FILE, 'utf8').replace(`'${VERSION}'`, `'${itsVersion}'`);
  const { code } = transformSync(source, { loader: 'ts', format: 'cjs' });
  let copy;
  jest.isolateModules(() => {
    const module = {};
    new Function('module', 'require', code)(module, () => jest.requireActual('../../../lib/base/fault'));
    jest.doMock(FILE, () => module.exports);
    copy = jest.requireActual('kube-finalizers');
  });
  jest.dontMock(FILE);
  return copy;
}

const [same, other] = [copyOf(VERSION), copyOf('99.0.0')];
let order;
beforeEach(() => void (order = []));

function registryFrom({ createFinalizers }, key, handler = done, options?) {
  const finalizers = createFinalizers({ client: bed.cluster.client, ...options });
  finalizers.register(key, (...args) => (order.push(key), handler(...args)));
  return finalizers;
}

test("the version that the source names is the package's", () => {
  expect(VERSION).toBe(version);
});

describe('a copy of the same version', () => {
  test('has its slow handler go on under our loop, which hears of its failure', async () => {
    const object = bed.deleted('n', [A]);
    const handler = (_object, { attempt }) =>
      takes(5000)().then(() => (attempt === 1 ? new Error('no') : undefined));
    const reconcile = timed(registryFrom(same, A, handler).finalize);
    await bed.start(reconcile);
    await tick(1000);
    expect(await reconcile.mock.results[0].value).toMatchObject({ pending: [{ reason: 'waiting' }] });
    await tick(10_000);
    expect({ keys: bed.keys(object), told: bed.onError.mock.calls.length }).toEqual({ told: 1 });
  });

  test('is covered by our `pause`, and cleaned up first, as an inner wrapper', async () => {
    const object = bed.deleted('n', [A, B], { spec: 'paused' });
    const pause = ({ spec }) => (spec ? { message: spec } : undefined);
    const { finalize } = registryFrom(ours, A, done, { pause });
    const inner = same.withFinalizers(registryFrom(same, B), done);
    await bed.start(same.withFinalizers({ finalize: (copy) => finalize(copy) }, inner));
    expect(order).toEqual([]);
    bed.change(object, { spec: undefined });
    await tick();
    expect(order).toEqual([B, A]);
  });
});

describe('another version', () => {
  const REFUSAL = /cannot share a loop or a wrapper with another version.*npm ls kube-finalizers/;
  const decorated = ({ finalize }) => ({ finalize: (object) => finalize(object) });

  test('works by itself, beside ours', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A, B]));
    await registryFrom(ours, A).finalize(object);
    await registryFrom(other, B).finalize(object);
    expect({ order, keys: bed.keys(object) }).toEqual({ order: [A, B] });
  });

  test.each([
    ['its registry in our wrapper', () => ours.withFinalizers(registryFrom(other, A), done)],
    [
      'its wrapper in ours',
      () => ours.withFinalizers(registryFrom(ours, A), other.withFinalizers(registryFrom(other, B), done)),
    ],
  ])('is refused at once: %s', (_name, make) => {
    expect(make).toThrow(REFUSAL);
  });

  test.each([
    ['its registry', () => registryFrom(other, A).finalize],
    ['its wrapper', () => other.withFinalizers(registryFrom(other, A), done)],
    [
      'its registry behind a batcher',
      (route = batcher(takes(10)), { finalize } = registryFrom(other, A)) =>
        (object) =>
          route(() => finalize(object)),
    ],
  ])('cleans nothing up under our loop, and says why: %s', async (_name, reconcileOf) => {
    bed.deleted('n', [A]);
    await bed.start(reconcileOf(), { onError: undefined });
    await tick(100);
    expect({ order, printed: bed.printed }).toEqual({ order: [], printed: [expect.stringMatching(REFUSAL)] });
  });

  test('cleans nothing up behind a decorator in our nest, and says why', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A, B]));
    const inner = ours.withFinalizers(decorated(registryFrom(other, B)), done);
    const { err } = await ours.withFinalizers(registryFrom(ours, A), inner)(object);
    expect({ order, message: err.message }).toEqual({ order: [], message: expect.stringMatching(REFUSAL) });
  });
});
