import { once } from 'node:events';
import { whileLeader } from 'kube-finalizers';
import { apiOf } from '../../../lib/cluster/client';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../../support/real';
import { until } from '../../support/until';
import { leaseRules, stageElection } from './replicas';

const DAY_MS = 86_400_000;
const KEYS = ['test.example.com/first', 'test.example.com/second'];
const VERBS = ['get', 'create', 'update'];

describeReal('replicas in processes of their own', () => {
  test('only one works at a time, through a kill, a partition and a SIGTERM', async () => {
    const { replica, overlaps, spec } = await stageElection();
    const a = await replica('a');
    await a.works();
    const b = await replica('b');
    await a.kill('SIGKILL');
    await b.works();

    const c = await replica('c');
    b.partition();
    await c.works();
    await until(() => b.said('error').some(({ code }) => code === 'LEASE_LOST'));

    b.heal();
    expect(await c.kill('SIGTERM')).toEqual([0, null]);
    expect((await spec()).holderIdentity).not.toBe('c');
    await b.works();
    expect(overlaps()).toEqual([]);
  });

  test('a leader that was paused past its term does no more work', async () => {
    const { replica, overlaps } = await stageElection();
    const a = await replica('a');
    await a.works();
    const b = await replica('b');
    void a.kill('SIGSTOP');
    await b.works();
    void a.kill('SIGCONT');
    await until(() => a.said('ended').length === a.said('started').length);
    expect(overlaps()).toEqual([]);
  });

  test('clocks two days apart, one of them 20% fast, neither free a held Lease nor keep a dead one', async () => {
    const { replica, overlaps, renewals, spec } = await stageElection();
    const behind = await replica('behind', { skewMs: -DAY_MS });
    await behind.works();
    expect(Date.parse((await spec()).renewTime)).toBeLessThan(Date.now() - DAY_MS / 2);
    const ahead = await replica('ahead', { skewMs: DAY_MS, rate: 1.2 });
    await renewals(10);
    behind.partition('reset');
    await ahead.works();
    behind.heal();
    await ahead.kill('SIGKILL');
    await behind.works();
    expect(overlaps()).toEqual([]);
  });

  test("takes turns with client-go's election", async () => {
    const { replica, goContender, renewals, spec } = await stageElection();
    const heldByGo = () =>
      until(async () => {
        const now = await spec();
        return !['ours', ''].includes(now.holderIdentity) && now;
      });
    const ours = await replica('ours');
    const lastWork = () => ours.said('work').at(-1).at;
    await ours.works();

    // It respects our renewals for longer than the Lease lasts, and takes over only after we have stopped.
    const first = goContender();
    await first.logs(/attempting to acquire leader lease/i);
    await renewals(10);
    ours.partition();
    const taken = await heldByGo();
    expect(taken.leaseTransitions).toBeGreaterThan(0);

    // We respect its renewals, and its duration of 6 s rather than our own.
    ours.heal();
    await renewals(16);
    expect(lastWork()).toBeLessThan(Date.parse(taken.acquireTime));
    await first.kill('SIGKILL');
    const { renewTime } = await spec();
    expect((await ours.works()).at).toBeGreaterThanOrEqual(Date.parse(renewTime) + 6000);

    const second = goContender();
    await second.logs(/attempting to acquire leader lease/i);
    await ours.kill('SIGTERM');
    expect((await spec()).holderIdentity).not.toBe('ours');
    const { acquireTime } = await heldByGo();
    expect(lastWork()).toBeLessThan(Date.parse(acquireTime));
  });
});

describeReal('a loop whose Lease is lost during the first of two ordered handlers', () => {
  async function stage(stubborn) {
    const election = await stageElection({ leaseMs: 6000 });
    const a = await election.replica('a', { loop: { holdsUp: true, stubborn } });
    await until(() => a.said('started').length > 0);
    const b = await election.replica('b', { loop: {} });
    const metadata = { ...election.place, finalizers: KEYS };
    const object = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    await admin.delete(object);
    await until(() => a.said('handler').length > 0);
    const handled = (replica) => replica.said('handler').map(({ key }) => key);
    // Not every write: while a handler is slow, the leader says on the object what it waits for.
    const removals = () => a.proxy.requests.filter(({ body }) => body.includes('"op":"remove"'));
    const writes = () =>
      a.proxy.requests.filter(({ method, path }) => method !== 'GET' && path.includes('/configmaps/'));
    return { ...election, a, b, object, handled, removals, writes };
  }

  test('aborts that handler, and starts nothing though the handler succeeds', async () => {
    const { a, b, object, handled, removals, overlaps } = await stage(false);
    // Only the Lease is cut off, so that nothing but the signal keeps it from writing.
    a.proxy.intercept = ({ path }) => (path.includes('/leases') ? 'stall' : undefined);
    await until(async () => !(await admin.get(object)));
    await until(() => a.said('ended').length > 0 && handled(b).includes(KEYS[1]));
    expect(a.said('aborted')[0].at).toBeLessThan(b.said('started')[0].at);
    expect([handled(a).includes(KEYS[1]), removals(), overlaps()]).toEqual([false, [], []]);
  });

  test('starts nothing after a SIGSTOP, though the handler ends before any timer fires', async () => {
    const { a, object, handled, writes, lease } = await stage(true);
    void a.kill('SIGSTOP');
    await until(async () => (await admin.get(lease)).spec.holderIdentity === 'b');
    const before = writes();
    void a.kill('SIGCONT');
    await until(() => a.said('ended').length > 0);
    expect([handled(a), writes()]).toEqual([[KEYS[0]], before]);
    await until(async () => !(await admin.get(object)));
  });
});

describeReal('whileLeader', () => {
  function stand(place, { token = admin.token, ...options } = {}) {
    const client = realClient({ user: { token } });
    const shutdown = new AbortController();
    const seen = { signals: [], errors: [], stop: () => (shutdown.abort(), done) };
    const onError = (err) => seen.errors.push(err);
    const done = whileLeader({ client, ...place, signal: shutdown.signal, onError, ...options }, (signal) => {
      seen.signals.push(signal);
      return once(signal, 'abort');
    });
    afterTest(seen.stop);
    return seen;
  }

  test('takes, renews, makes again and releases a Lease with get, create and update alone', async () => {
    const { place, lease, spec, renewals } = await stageElection();
    const seen = stand(place, { token: await admin.tokenWith(leaseRules(VERBS)), leaseMs: 7500 });
    await until(() => seen.signals.length > 0);
    await admin.patch(lease, { metadata: { labels: { team: 'db' } } });
    await renewals(1);
    expect((await admin.get(lease)).metadata.labels).toEqual({ team: 'db' });
    await admin.delete(lease);
    await until(spec);
    await renewals(1);
    await seen.stop();
    expect(await spec()).toMatchObject({ holderIdentity: '', leaseDurationSeconds: 1 });
    expect([seen.signals.length, seen.errors]).toEqual([1, []]);
  });

  test('renews while every connection of its client is taken by a stalled request', async () => {
    const { place, renewals } = await stageElection();
    const { client, proxy } = await proxiedClient({ options: { timeoutMs: 600_000 } });
    const seen = stand(place, { client, leaseMs: 7500 });
    await until(() => seen.signals.length > 0);
    const isOther = ({ path }) => path.includes('/configmaps/');
    proxy.intercept = (request) => (isOther(request) ? 'stall' : undefined);
    const other = { apiVersion: 'v1', kind: 'ConfigMap', ...place };
    for (let count = 0; count < 200; count++)
      apiOf(client)
        .get(other)
        .catch(() => undefined);
    await until(() => proxy.requests.filter(isOther).length >= 64);
    await renewals(2);
    expect([seen.signals.length, seen.errors]).toEqual([1, []]);
  });

  test.each(VERBS)('names the missing verb %s', async (verb) => {
    const { place } = await stageElection();
    const token = await admin.tokenWith(leaseRules(VERBS.filter((other) => other !== verb)));
    const { errors } = stand(place, { token, leaseMs: 3000 });
    const { message } = await until(() => errors.find(({ code }) => code === 'FORBIDDEN'));
    expect(message).toContain(`Grant the verb "${verb}" on "leases" in API group "coordination.k8s.io"`);
  });

  test('names a namespace that does not exist', async () => {
    const { errors } = stand({ namespace: 'no-such-namespace', name: 'operator' });
    const error = await until(() => errors[0]);
    expect(error.code).toBe('NAMESPACE_MISSING');
    expect(error.message).toMatch(/Lease no-such-namespace\/operator.*Create the namespace/);
  });

  test('takes a Lease that has no spec, without complaint', async () => {
    const { place, lease } = await stageElection();
    await admin.create(lease);
    const seen = stand(place);
    await until(() => seen.signals.length > 0);
    expect(seen.errors).toEqual([]);
  });

  test('reports a held Lease that has no duration, waits it out and mends it', async () => {
    const { place, lease, spec } = await stageElection();
    await admin.create({ ...lease, spec: { holderIdentity: 'rival' } });
    const begun = performance.now();
    const seen = stand(place, { leaseMs: 3000 });
    await until(() => seen.signals.length > 0);
    expect(performance.now() - begun).toBeGreaterThanOrEqual(3000);
    expect(seen.errors.filter(({ code }) => code === 'INVALID_LEASE')).toHaveLength(1);
    expect(await spec()).toMatchObject({ leaseDurationSeconds: 3, leaseTransitions: 1 });
  });
});
