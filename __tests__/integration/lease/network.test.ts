// A leader keeps its Lease while the server is overloaded or rolled out.
import { once } from 'node:events';
import { whileLeader } from 'kube-finalizers';
import { finalize, skipAhead } from '../../support/connecting';
import { admin, afterTest, describeReal, proxiedClient } from '../../support/real';
import { gate, until } from '../../support/until';
import { stageElection } from './replicas';

const POOL = 12;

describeReal('a leader', () => {
  async function stage(intercept?) {
    const { place, renewals } = await stageElection();
    const { client, proxy } = await proxiedClient();
    proxy.intercept = intercept;
    const shutdown = new AbortController();
    const terms = [];
    const options = { client, ...place, leaseMs: 9000, signal: shutdown.signal, onError: () => undefined };
    const done = whileLeader(options, (signal) => (terms.push(signal), once(signal, 'abort')));
    afterTest(() => ((proxy.intercept = undefined), shutdown.abort(), done));
    await until(() => terms.length > 0);

    /** Fills the client's pool, and resolves to the connections that it then has. */
    async function fillPool() {
      const object = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: place });
      const [held, full] = [new Set(), gate()];
      proxy.intercept = ({ method, socket }) => {
        if (method === 'PATCH' && held.add(socket).size === POOL) full.open();
        return method === 'PATCH' ? full : undefined;
      };
      await Promise.all(Array.from({ length: POOL }, () => finalize(client, object)));
      return new Set(proxy.all.map(({ socket }) => socket));
    }

    async function expectToLeadOn() {
      await renewals(2);
      expect(terms.map(({ aborted }) => aborted)).toEqual([false]);
    }
    return { proxy, fillPool, expectToLeadOn };
  }

  test('is elected, and stays, while the server throttles every request but those for Leases', async () => {
    const throttled = { status: 429, headers: { 'retry-after': 4 } };
    const { expectToLeadOn } = await stage(({ path }) => (path.includes('/leases') ? undefined : throttled));
    skipAhead(61_000);
    await expectToLeadOn();
  });

  test('moves to a new connection when all that it has have died in silence', async () => {
    const { proxy, fillPool, expectToLeadOn } = await stage();
    const dead = await fillPool();
    let tries = 0;
    proxy.intercept = ({ socket }) => (dead.has(socket) ? (tries++, 'stall') : undefined);
    await until(() => tries > 0);
    await expectToLeadOn();
  });

  test('leaves a server that is shutting down, even if its first new connection leads there too', async () => {
    const { proxy, fillPool, expectToLeadOn } = await stage();
    const draining = await fillPool();
    const size = draining.size + 1;
    const leaving = { status: 429, headers: { 'retry-after': 5, connection: 'close' } };
    let tries = 0;
    proxy.intercept = ({ socket }) => {
      if (draining.size < size) draining.add(socket);
      return draining.has(socket) ? (tries++, leaving) : undefined;
    };
    await until(() => tries > 0);
    await expectToLeadOn();
    expect(tries).toBe(2);
  });
});
