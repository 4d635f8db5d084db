import { once } from 'node:events';
import { hostname } from 'node:os';
import { whileLeader } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { gate } from '../../../support/until';

const place = { namespace: 'system', name: 'operator' };
const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: place };
const TIME = '2001-01-01T00:00:00.000000Z';
const RIVAL = { holderIdentity: 'rival', leaseDurationSeconds: 15, renewTime: TIME };

let cluster, replicas;
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);
const spec = () => cluster.get(LEASE).spec;
const edit = (change) => cluster.update({ ...cluster.get(LEASE), ...change });
const codes = (replica) => replica.errors.map((err) => err.code);
const cutOff = (identity, fault = { answer: 'unreachable' }) =>
  cluster.inject({ ...fault, match: ({ body }) => body?.spec.holderIdentity === identity });

function start(identity, run = (signal) => once(signal, 'abort'), options = {}) {
  const shutdown = new AbortController();
  const replica = {
    signals: [],
    errors: [],
    stop: () => shutdown.abort(),
    get leading() {
      return replica.signals.some((signal) => !signal.aborted);
    },
  };
  const onError = (err) => replica.errors.push(err);
  whileLeader(
    { client: cluster.client, ...place, identity, signal: shutdown.signal, onError, ...options },
    (signal) => (replica.signals.push(signal), run(signal)),
  ).then(
    () => (replica.ended = 'resolved'),
    (err) => (replica.ended = err),
  );
  replicas.push(replica);
  return replica;
}

async function started(...args) {
  const replica = start(...args);
  await pass(0);
  return replica;
}

beforeEach(() => {
  jest.useFakeTimers();
  cluster = fakeCluster();
  replicas = [];
});
afterEach(async () => {
  for (const replica of replicas) replica.stop();
  await pass(5000);
  const timers = jest.getTimerCount();
  jest.restoreAllMocks();
  jest.useRealTimers();
  expect(timers).toBe(0);
});

describe('leading', () => {
  test('creates the Lease, then renews it with one request every 2 s', async () => {
    const a = await started('a');
    const first = spec();
    expect(first).toMatchObject({ holderIdentity: 'a', leaseDurationSeconds: 15, leaseTransitions: 0 });
    await pass(60_000);
    expect(cluster.requests.map(({ verb }) => verb)).toEqual(['get', 'create', ...Array(30).fill('update')]);
    expect(spec()).toEqual({ ...first, renewTime: expect.stringMatching(/:\d\d\.\d{6}Z$/) });
    expect(Date.parse(spec().renewTime)).toBe(Date.now());
    expect([a.signals.length, a.leading, a.errors]).toEqual([1, true, []]);
  });

  test("names itself after its host, and differently from the host's other replicas", async () => {
    const a = await started(undefined);
    const first = spec().holderIdentity;
    a.stop();
    await pass(0);
    await started(undefined);
    expect(first.startsWith(`${hostname()}_`)).toBe(true);
    expect(spec().holderIdentity).not.toBe(first);
  });

  test('one of several that start together leads, and none complains', async () => {
    const all = ['a', 'b', 'c'].map((identity) => start(identity));
    await pass(60_000);
    expect(all.flatMap(({ signals }) => signals)).toHaveLength(1);
    expect(all.flatMap(codes)).toEqual([]);
  });

  test('a replica with the same identity waits like any other', async () => {
    await started('a');
    await pass(1);
    const twin = await started('a');
    await pass(60_000);
    expect(twin.signals).toEqual([]);
  });

  test('keeps leading, and keeps the label, when someone labels the Lease', async () => {
    const a = await started('a');
    edit({ metadata: { ...cluster.get(LEASE).metadata, labels: { team: 'db' } } });
    await pass(30_000);
    expect([a.signals.length, a.leading, a.errors]).toEqual([1, true, []]);
    expect(cluster.get(LEASE).metadata.labels).toEqual({ team: 'db' });
  });

  test.each(['create', 'update'])('leads on after the reply to its %s is lost', async (verb) => {
    cluster.inject({ verb, answer: 'lost', times: 1 });
    const a = await started('a');
    await pass(4000);
    expect(a.leading).toBe(true);
    await pass(30_000);
    expect([a.signals.length, a.leading]).toEqual([1, true]);
  });

  test('gives up on a stalled renewal in time for another', async () => {
    const a = await started('a');
    cluster.inject({ verb: 'update', before: () => gate(), times: 1 });
    await pass(30_000);
    expect([a.signals.length, a.leading, codes(a)]).toEqual([1, true, ['TIMEOUT']]);
    expect(a.errors[0].message).toMatch(/Lease system\/operator within 5000 ms.*leaseMs/);
  });

  test('makes a deleted Lease again, while a standby waits', async () => {
    const [a, b] = [await started('a'), await started('b')];
    const heal = cutOff('a');
    cluster.delete(LEASE);
    await pass(5000);
    heal();
    await pass(30_000);
    expect([a.signals.length, a.leading, b.signals]).toEqual([1, true, []]);
  });
});

describe('losing the Lease', () => {
  test('a leader that is cut off stops after 10 s, and a standby starts after 15 s', async () => {
    const [a, b] = [await started('a'), await started('b')];
    cutOff('a');
    await pass(9999);
    expect(a.leading).toBe(true);
    await pass(1);
    expect(a.signals[0].reason).toMatchObject({
      code: 'LEASE_LOST',
      message: expect.stringContaining('Lease system/operator'),
    });
    expect(a.errors).toContain(a.signals[0].reason);
    await pass(4999);
    expect(b.leading).toBe(false);
    await pass(2);
    expect(b.leading).toBe(true);
    expect(spec()).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
  });

  test('counts its term from when the write was sent, not from the reply', async () => {
    cluster.inject({ verb: 'create', before: () => new Promise((resolve) => setTimeout(resolve, 4000)) });
    cluster.inject({ verb: 'update', answer: 'unreachable' });
    const a = start('a');
    await pass(9999);
    expect(a.leading).toBe(true);
    await pass(1);
    expect(a.leading).toBe(false);
  });

  test("after a pause, reading run's signal aborts it before any timer has fired", async () => {
    const a = await started('a');
    const now = jest.spyOn(performance, 'now').mockReturnValue(10_000);
    expect(a.signals[0].aborted).toBe(true);
    now.mockRestore();
  });

  test('does not call run if the process was paused while it took the Lease', async () => {
    cluster.inject({ verb: 'create', before: () => jest.spyOn(performance, 'now').mockReturnValue(20_000) });
    cluster.inject({ verb: 'update', answer: 'unreachable' });
    expect((await started('a')).signals).toEqual([]);
  });

  test('a jump of the wall clock ends no term and frees no Lease', async () => {
    const [a, b] = [await started('a'), await started('b')];
    for (const hours of [5, -10]) {
      jest.setSystemTime(Date.now() + hours * 3_600_000);
      await pass(20_000);
    }
    expect([a.signals.length, a.leading, b.signals]).toEqual([1, true, []]);
  });

  test('stops at its next renewal when the Lease names another, and leaves it to them', async () => {
    const a = await started('a');
    edit({ spec: RIVAL });
    await pass(2000);
    expect(a.signals[0].reason.message).toContain('"rival"');
    a.stop();
    await pass(0);
    expect([a.ended, spec()]).toEqual(['resolved', RIVAL]);
  });

  test('does not take for its own a Lease that a replica with the same identity has taken over', async () => {
    const ending = gate();
    const a = await started('a', (signal) => once(signal, 'abort').then(() => ending));
    const heal = cutOff('a');
    await pass(10_000);
    heal();
    const twin = await started('a');
    await pass(16_000);
    ending.open();
    await pass(30_000);
    expect([a.signals.length, twin.signals.length, twin.leading]).toEqual([1, 1, true]);
  });

  test('does not make a deleted Lease again at once when its term is over', async () => {
    const ending = gate();
    const a = await started('a', (signal) => once(signal, 'abort').then(() => ending));
    const heal = cutOff('a');
    await started('b');
    await pass(16_000);
    heal();
    cluster.delete(LEASE);
    ending.open();
    await pass(30_000);
    expect(a.signals).toHaveLength(1);
  });

  test('stands again only when run has ended, and renews nothing meanwhile', async () => {
    const ending = gate();
    const a = await started('a', (signal) => once(signal, 'abort').then(() => ending));
    const heal = cutOff('a');
    await pass(10_000);
    heal();
    cluster.requests.length = 0;
    await pass(60_000);
    expect(cluster.requests).toEqual([]);
    ending.open();
    await pass(0);
    expect([a.signals.length, a.leading, a.ended]).toEqual([2, true, undefined]);
  });

  test('reports what run throws after the loss, and stands again', async () => {
    const failure = new Error('half done');
    const a = await started('a', (signal) => once(signal, 'abort').then(() => Promise.reject(failure)));
    const heal = cutOff('a');
    await pass(10_000);
    heal();
    await pass(5000);
    expect(a.errors).toContain(failure);
    expect(a.leading).toBe(true);
  });
});

describe('ending', () => {
  test('at shutdown, holds the Lease until run has ended, then hands it over without a wait', async () => {
    const ending = gate();
    const [a, b] = [await started('a', () => ending), await started('b')];
    a.stop();
    expect(a.leading).toBe(false);
    await pass(60_000);
    expect([a.ended, b.signals]).toEqual([undefined, []]);
    ending.open();
    await pass(2000);
    expect([a.ended, a.errors, b.leading]).toEqual(['resolved', [], true]);
  });

  const failure = new Error('broken');
  test.each([
    ['resolves', () => Promise.resolve(1), 'resolved'],
    ['rejects', () => Promise.reject(failure), failure],
    ['throws', () => failure.missing.field, expect.any(TypeError)],
  ])('when run %s, aborts its signal, releases the Lease and settles alike', async (_, run, ended) => {
    const a = await started('a', run);
    expect([a.ended, a.leading, a.errors, spec().holderIdentity]).toEqual([ended, false, [], '']);
  });

  test.each([
    ['its reason', (signal) => signal.reason, 'resolved'],
    ['an error caused by it', (signal) => new Error('x', { cause: signal.reason }), 'resolved'],
    ['an AbortError', () => new DOMException('x', 'AbortError'), 'resolved'],
    ['anything else', () => failure, failure],
  ])('settles rightly when run answers a shutdown with %s', async (_, thrown, ended) => {
    const a = await started('a', (signal) =>
      once(signal, 'abort').then(() => Promise.reject(thrown(signal))),
    );
    a.stop();
    await pass(0);
    expect(a.ended).toBe(ended);
  });

  test('sends nothing if the signal has already aborted', async () => {
    const a = await started('a', undefined, { signal: AbortSignal.abort() });
    expect([a.ended, a.signals, cluster.requests]).toEqual(['resolved', [], []]);
  });

  test('a standby ends at once, even while its read is unanswered', async () => {
    cluster.inject({ before: () => gate() });
    const a = await started('a');
    a.stop();
    await pass(0);
    expect([a.ended, a.errors]).toEqual(['resolved', []]);
  });

  test('releases the Lease though someone labels it at that moment', async () => {
    const a = await started('a');
    const label = () => edit({ metadata: { ...cluster.get(LEASE).metadata, labels: { a: 'b' } } });
    cluster.inject({ verb: 'update', before: label, times: 1 });
    a.stop();
    await pass(0);
    expect([spec().holderIdentity, a.errors]).toEqual(['', []]);
  });

  test("never releases a rival's Lease", async () => {
    const a = await started('a');
    edit({ spec: RIVAL });
    a.stop();
    await pass(0);
    expect([a.ended, spec()]).toEqual(['resolved', RIVAL]);
  });

  test.each([
    [{ before: () => gate() }, 'TIMEOUT'],
    [{ verb: 'update', answer: 409 }, 'CONFLICT'],
  ])('reports a release that fails (%j), and still resolves', async (fault, code) => {
    const a = await started('a');
    cluster.inject(fault);
    a.stop();
    await pass(5000);
    expect([a.ended, codes(a)]).toEqual(['resolved', [code]]);
  });

  test('stops and rejects when its client is closed', async () => {
    const a = await started('a');
    cluster.client.close();
    await pass(2000);
    expect([a.leading, a.ended.code]).toEqual([false, 'CLOSED']);
  });
});

describe('bad input', () => {
  test.each(['get', 'create', 'update'])(
    'without the verb %s, names it, backs off and recovers',
    async (verb) => {
      if (verb === 'update') cluster.create(LEASE);
      const grant = cluster.inject({ verb, answer: 403 });
      const a = await started('a');
      await pass(300_000);
      expect(a.errors[0].message).toContain(`"${verb}" on "leases" in API group "coordination.k8s.io"`);
      expect(a.errors.length).toBeLessThan(50);
      expect(a.signals).toEqual([]);
      grant();
      await pass(15_000);
      expect(a.leading).toBe(true);
    },
  );

  test("waits out the server's Retry-After", async () => {
    cluster.inject({ answer: 429, retryAfterMs: 30_000, times: 1 });
    const a = await started('a');
    await pass(30_000);
    expect(cluster.requests).toHaveLength(1);
    await pass(2500);
    expect(a.leading).toBe(true);
  });

  test('reports conflicts that do not end', async () => {
    cluster.inject({ verb: 'create', answer: 409 });
    const a = await started('a');
    await pass(2500);
    expect(codes(a)).toEqual(['CONFLICT']);
  });

  test('reports a damaged Lease once, waits it out and mends it', async () => {
    cluster.create({ ...LEASE, spec: { holderIdentity: 'rival' } });
    const a = await started('a');
    await pass(14_999);
    expect([a.signals, codes(a)]).toEqual([[], ['INVALID_LEASE']]);
    expect(a.errors[0].message).toMatch(/^Lease system\/operator .*leaseDurationSeconds.*delete the Lease/);
    await pass(2);
    expect([a.leading, spec().leaseDurationSeconds]).toEqual([true, 15]);
  });

  test('prints errors by default, and outlives an onError that throws', async () => {
    const printed = jest.spyOn(console, 'error').mockImplementation(() => JSON.parse(''));
    cluster.inject({ answer: 403, times: 1 });
    const a = await started('a', undefined, { onError: undefined });
    await pass(2500);
    expect(printed.mock.calls).toEqual([[expect.stringMatching(/^kube-finalizers: .*Lease.*Grant/)]]);
    expect(a.leading).toBe(true);
  });

  test.each([
    ['client', {}],
    ['namespace', undefined],
    ['namespace', 'a/b'],
    ['name', 'Operator'],
    ['name', 'a..b'],
    ['identity', ''],
    ['leaseMs', 15],
    ['leaseMs', Infinity],
    ['signal', new AbortController()],
    ['leaseSeconds', 15],
  ])('refuses %s: %j', async (option, value) => {
    const { ended } = await started('a', undefined, { [option]: value });
    expect(ended).toMatchObject({ code: 'INVALID_OPTION', message: expect.stringContaining(option) });
  });

  test('refuses a run that is no function', async () => {
    const call = whileLeader({ client: cluster.client, ...place }, Promise.resolve());
    await expect(call).rejects.toMatchObject({ code: 'INVALID_HANDLER' });
  });
});
