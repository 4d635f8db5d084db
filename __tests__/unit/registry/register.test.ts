import { createFinalizers, withFinalizers } from 'kube-finalizers';
import { fakeCluster, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { WIDGET } from '../../support/admin';
import { A, B, C, codesOf, done, waits } from '../../behaviour/world';

const fault = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });
let finalizers;
beforeEach(() => (finalizers = createFinalizers({ onError: done })));

test('lists keys in the order of registration, and its methods work unbound', () => {
  const { register, retire, keys } = finalizers;
  register(B, done, { formerly: ['old'], after: [A] });
  register(A, done);
  retire(C);
  keys().pop();
  expect(keys()).toEqual([B, A]);
});

test.each([
  ['nodomain', 'it has no domain'],
  ['Upper.example.com/key', 'lower-case DNS name'],
  ['/key', 'lower-case DNS name'],
  ['a.io/b/c', 'more than one slash'],
  ['a.io/', 'its name must be'],
  ['a.io/key\n', 'its name must be'],
  [`a.io/${'n'.repeat(64)}`, 'over 63 characters'],
  [`${'d'.repeat(254)}/key`, 'over 253 characters'],
  [undefined, 'not a string'],
])('refuses the key %.20j: %s', (key, why) => {
  expect(() => finalizers.register(key, done)).toThrow(fault('INVALID_KEY', why));
});

test.each([
  [{ concurrency: 0 }, '`concurrency` must be a whole number, 1 or more'],
  [{ concurrency: 1.5 }, '`concurrency` must be a whole number'],
  [{ catchUp: 'yes' }, '`catchUp` is invalid: expected boolean'],
  [{ giveUpOn: 'waiting' }, '`giveUpOn` is invalid: expected ("unfinished"|"failed")'],
  [{ timeout: 5 }, 'unknown option "timeout" (the options are timeoutMs, after,'],
  [{ timeoutMs: 0 }, '`timeoutMs` must be a number of milliseconds'],
  [{ timeoutMs: NaN }, '`timeoutMs`'],
  [{ timeoutMs: 2 ** 31 }, '`timeoutMs`'],
  [{ giveUpAfterMs: -1 }, '`giveUpAfterMs`'],
  [{ giveUpAfterMs: NaN }, '`giveUpAfterMs`'],
  [{ after: B }, '`after` must be a list of keys'],
  [{ when: done }, 'give `when` and `unmatched` together'],
  [{ unmatched: 'drop' }, 'give `when` and `unmatched` together'],
  [{ when: true, unmatched: 'drop' }, '`when` must be a function'],
  [{ when: done, unmatched: 'retain' }, '"drop"|"cleanup"|"keep"'],
  [null, 'the options must be an object, not null'],
])('refuses the key options %j', (options, why) => {
  expect(() => finalizers.register(A, done, options)).toThrow(fault('INVALID_OPTION', why));
  expect(finalizers.keys()).toEqual([]);
});

test.each(['after', 'before', 'afterExternal', 'formerly'])(
  'refuses an illegal key in `%s`, and in retire',
  (option) => {
    expect(() => finalizers.register(A, done, { [option]: ['not legal'] })).toThrow(
      fault('INVALID_KEY', '"not legal"'),
    );
    expect(() => finalizers.retire('not legal')).toThrow(fault('INVALID_KEY', '"not legal"'));
  },
);

test.each([
  [{ lastKey: 'put' }, '`lastKey` is invalid'],
  [{ clinet: 1 }, 'unknown option "clinet"'],
  [{ client: { token: 'secret' } }, '`client` must come from connect(kubeConfig)'],
  [{ resource: { apiVersion: '../v1', kind: 'A' } }, '`resource.apiVersion`'],
  [{ events: true }, '`events`'],
  [{ name: 'line\nbreak' }, '`name`'],
  [{ condition: 'two words' }, '`condition`'],
  [{ observe: {} }, '`observe` must be a function'],
])('refuses the registry options %j', (options, why) => {
  expect(() => createFinalizers(options)).toThrow(fault('INVALID_OPTION', why));
});

test('refuses a handler that is no function, a registry or a wrapper', () => {
  for (const handler of [undefined, 'text', {}, { finalize: 1 }]) {
    expect(() => finalizers.register(A, handler)).toThrow(fault('INVALID_HANDLER', 'must be a function'));
  }
  const other = createFinalizers();
  for (const handler of [other, other.finalize, { ...other, finalize: done }, withFinalizers(other, done)]) {
    expect(() => finalizers.register(A, handler)).toThrow(fault('INVALID_HANDLER', 'is not a handler'));
  }
});

test("refuses to retire or take over one of Kubernetes' own keys", () => {
  expect(() => finalizers.retire('kubernetes.io/pvc-protection')).toThrow(
    fault('INVALID_KEY', 'belongs to Kubernetes'),
  );
  expect(() => finalizers.register(A, done, { formerly: ['orphan'] })).toThrow(
    fault('INVALID_KEY', 'belongs to Kubernetes'),
  );
});

test('calls a finalize method on its object', async () => {
  const handler = {
    calls: 0,
    finalize() {
      this.calls++;
    },
  };
  finalizers.register(A, handler);
  await finalizers.finalize(terminating({}, [A]));
  expect(handler.calls).toBe(1);
});

test('lets each name be claimed once, and names both claimants', () => {
  finalizers.register(A, done, { formerly: ['old'] });
  finalizers.retire('gone');
  const claims = [
    [() => finalizers.register(A, done), `${A} is already registered`],
    [() => finalizers.retire(A), `${A} is already registered`],
    [() => finalizers.retire('old'), `old is already a former name of ${A}`],
    [
      () => finalizers.register(B, done, { formerly: ['new', 'new'] }),
      `new, a former name of ${B}, is already`,
    ],
    [
      () => finalizers.register(B, done, { formerly: [A] }),
      `${A}, a former name of ${B}, is already registered`,
    ],
    [() => finalizers.register(B, done, { formerly: ['gone'] }), 'is already retired'],
    [() => finalizers.register(B, done, { formerly: [B] }), `${B} is already registered`],
  ];
  for (const [claim, why] of claims) expect(claim).toThrow(fault('DUPLICATE_KEY', why));
  expect(finalizers.keys()).toEqual([A]);
});

test('names every key of a cycle, and is left as it was', () => {
  expect(() => finalizers.register(A, done, { after: [A] })).toThrow(fault('KEY_CYCLE', `${A} after ${A}.`));
  finalizers.register(A, done, { after: [B] });
  finalizers.register(B, done, { after: ['old'] });
  const closing = { after: [A], formerly: ['old'] };
  expect(() => finalizers.register(C, done, closing)).toThrow(
    fault('KEY_CYCLE', `${C} after ${A} after ${B} after ${C}.`),
  );
  finalizers.register(C, done, { formerly: ['old'] });
  expect(finalizers.keys()).toEqual([A, B, C]);
});

test('finds a cycle that runs through `before`', () => {
  finalizers.register(A, done, { before: [B] });
  expect(() => finalizers.register(B, done, { before: [A] })).toThrow(
    fault('KEY_CYCLE', `${B} after ${A} after ${B}.`),
  );
});

test.each([
  ['a registry', () => finalizers],
  ['the mock', mockFinalizers],
])('%s refuses a `before` that comes when the later key may have run', async (_, make) => {
  const registry = make();
  registry.register(B, done);
  await registry.finalize({ ...WIDGET, metadata: { name: 'n', uid: 'u' } });
  expect(() => registry.register(A, done, { before: [B] })).toThrow(
    fault('INVALID_OPTION', 'before the first reconcile'),
  );
  expect(registry.keys()).toEqual([B]);
});

test('refuses a shared former name for a key whose end could not be recorded', () => {
  const long = `${['d', 'e', 'f'].map((letter) => letter.repeat(60)).join('.')}.${'g'.repeat(63)}/key`;
  finalizers.register(A, done, { formerly: ['old'] });
  expect(() => finalizers.register(long, done, { formerly: ['old'] })).toThrow(
    fault('INVALID_OPTION', 'cannot share a former name'),
  );
});

test.each(['after', 'before', 'afterExternal', 'formerly'])(
  'refuses 100,000 names in `%s` briefly, without reading one',
  (option) => {
    const read = jest.fn(() => B);
    const names = Object.defineProperty(Array(100_000).fill(B), 0, { get: read });
    const refusal = new RegExp(`^.{0,100}\`${option}\` can name at most 256 keys.{0,100}$`);
    expect(() => finalizers.register(A, done, { [option]: names })).toThrow(refusal);
    expect(read).not.toHaveBeenCalled();
  },
);

test('names only a few of many unknown keys', async () => {
  for (const key of [A, B, C])
    finalizers.register(key, done, { after: Array.from({ length: 256 }, (_, index) => `a.io/k${index}`) });
  const { err } = await finalizers.finalize({ metadata: { name: 'n' } });
  expect(err.code).toBe('UNKNOWN_KEY');
  expect(err.message.length).toBeLessThan(2000);
});

test('refuses a key of its own in `afterExternal`, whichever comes first', () => {
  finalizers.register(A, done, { afterExternal: [B] });
  expect(() => finalizers.register(B, done)).toThrow(fault('INVALID_OPTION', 'Use `after`'));
  expect(() => finalizers.retire(B)).toThrow(fault('INVALID_OPTION', 'Use `after`'));
  expect(() => finalizers.register(C, done, { afterExternal: [A] })).toThrow(
    fault('INVALID_OPTION', 'Use `after`'),
  );
});

test('holds 256 keys, each after all before it, and refuses one more', async () => {
  const keys = Array.from({ length: 256 }, (_, index) => `a.io/k${index}`);
  keys.forEach((key, index) =>
    finalizers.register(key, waits, { after: keys.slice(Math.max(0, index - 4), index) }),
  );
  expect(() => finalizers.register(A, done)).toThrow(fault('INVALID_KEY', 'at most 256'));
  const { pending } = await finalizers.finalize(terminating({}, keys));
  expect([pending.length, pending.at(-1).reason, pending.at(-1).message.length]).toEqual([
    256,
    'blocked',
    256,
  ]);
});

describe('finalize', () => {
  const metadata = { name: 'n', namespace: 'shop', uid: 'u', finalizers: [A] };

  test.each([
    [undefined, 'but got undefined'],
    [null, 'but got null'],
    ['text', 'Expected a Kubernetes object'],
    [{ ...WIDGET, metadata: 1 }, 'metadata must be an object'],
    [{ ...WIDGET, metadata: { ...metadata, finalizers: A } }, 'must be a list of strings'],
    [{ ...WIDGET }, 'has no metadata.name'],
    [{ ...WIDGET, metadata: { ...metadata, name: '' } }, 'has no metadata.name'],
    [{ ...WIDGET, metadata: { ...metadata, uid: undefined } }, 'has no metadata.uid'],
    [{ kind: 'Other', metadata }, 'Set the `resource` option'],
    [{ ...WIDGET, metadata: { ...metadata, name: 'n/status', finalizers: [] } }, 'is not a Kubernetes name'],
  ])('answers %j with an error and no request', async (object, why) => {
    const cluster = fakeCluster();
    const attached = createFinalizers({ client: cluster.client, resource: WIDGET, onError: done });
    attached.register(A, done);
    const result = await attached.finalize(object);
    expect(result).toMatchObject({
      proceed: false,
      requeue: true,
      requeueAfterMs: expect.any(Number),
      err: fault('INVALID_OBJECT', why),
    });
    expect(cluster.requests).toEqual([]);
  });

  test('answers a bad or aborted signal with an error, even for an object that needs nothing', async () => {
    expect(codesOf(await finalizers.finalize({ metadata }, { signal: new AbortController() }))).toEqual([
      'INVALID_OPTION',
    ]);
    expect(codesOf(await finalizers.finalize({ metadata }, new AbortController().signal))).toEqual([
      'INVALID_OPTION',
    ]);
    expect(codesOf(await finalizers.finalize({ metadata }, { signal: AbortSignal.abort() }))).toEqual([
      'ABORTED',
    ]);
  });
});
