import { connect, watch } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { apiOf } from '../../lib/cluster/client';
import { listMetadata } from '../../lib/cluster/list';
import { inParallel } from '../bench/measure';
import { adminFor, unique } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { afterTest, describeReal } from '../support/real';
import { until } from '../support/until';
import { CONFIG_MAP, draft } from './dependents-support';

const NAMES = Array.from({ length: 520 }, (_, index) => `item-${1000 + index}`);
const isLaterPage = ({ path }) => path.includes('continue=');

describeReal('a list', () => {
  let plane, admin, namespace;
  beforeAll(async () => {
    // Compaction is what expires a token, and a watch cache could go on serving the old snapshot.
    const apiServerArgs = ['--etcd-compaction-interval=2s', '--watch-cache=false'];
    plane = await startControlPlane({ controllers: false, apiServerArgs });
    admin = adminFor(plane.kubeconfigPath);
    namespace = await admin.namespace();
    await inParallel(NAMES, 16, (name) =>
      admin.create(draft(CONFIG_MAP, namespace, { name }, { data: { a: 'b'.repeat(200) } })),
    );
  });
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  async function expire({ path }) {
    await until(async () => {
      await admin.namespace(unique());
      return (await admin.request('GET', path)).status === 410;
    });
  }

  async function setUp(options?) {
    const proxy = await startProxy(admin);
    const client = connect(loadKubeConfig(admin.kubeconfig({ cluster: proxy.cluster })), options);
    afterTest(() => proxy.close());
    afterTest(() => client.close());
    async function names(more?) {
      const found = [];
      for await (const item of listMetadata(apiOf(client), CONFIG_MAP, { namespace, ...more })) {
        expect(item.data).toBeUndefined();
        found.push(item.metadata.name);
      }
      return found;
    }
    return { proxy, client, names };
  }

  test('yields the metadata of every object, a page at a time', async () => {
    const { proxy, names } = await setUp();
    expect(await names()).toEqual(NAMES);
    expect(proxy.requests.length).toBeGreaterThan(1);
  });

  test("goes on from the same place after the server's own 410", async () => {
    const { proxy, names } = await setUp();
    proxy.once(isLaterPage, expire);
    expect(await names()).toEqual(NAMES);
    expect(proxy.requests[1].status).toBe(410);
    expect(proxy.requests.slice(1).every(isLaterPage)).toBe(true);
  });

  test('starts over after a 410 that offers no token, and yields nothing twice', async () => {
    const { proxy, names } = await setUp();
    proxy.once(isLaterPage, { status: 410 });
    expect(await names()).toEqual(NAMES);
    expect(isLaterPage(proxy.requests[2])).toBe(false);
  });

  test('fails, and never ends as if complete, when every token expires', async () => {
    const { proxy, names } = await setUp();
    proxy.intercept = (request) => (isLaterPage(request) ? { status: 410 } : undefined);
    await expect(names()).rejects.toMatchObject({ code: 'EXPIRED' });
  });

  test('outlasts any number of expiries while it gets further, in pages shrunk to fit maxReplyBytes', async () => {
    const { proxy, names } = await setUp({ maxReplyBytes: 50_000 });
    const expired = new Set();
    proxy.intercept = ({ path }) => {
      const token = new URL(path, 'http://localhost').searchParams.get('continue');
      if (!token || expired.has(token)) return undefined;
      expired.add(token);
      return { status: 410, body: { kind: 'Status', metadata: { continue: token } } };
    };
    expect(await names()).toEqual(NAMES);
    expect(expired.size).toBeGreaterThan(6);
  });

  async function watched(client) {
    const informer = watch(client, CONFIG_MAP, { namespace });
    const errors = [];
    informer.on('error', (err) => errors.push(err));
    await informer.start();
    await informer.stop();
    return { names: informer.list().map(({ metadata }) => metadata.name), errors };
  }

  test('of a watch is asked for in one piece when its pages outlast their token', async () => {
    const { proxy, client } = await setUp();
    proxy.intercept = async (request) => void (isLaterPage(request) && (await expire(request)));
    expect(await watched(client)).toEqual({ names: NAMES, errors: [] });
    expect(
      proxy.requests.slice(0, 3).map(({ path, status }) => ({ status, paged: path.includes('limit=') })),
    ).toEqual([
      { status: 200, paged: true },
      { status: 410, paged: true },
      { status: 200, paged: false },
    ]);
  });

  test('crosses the network compressed', async () => {
    const { proxy, client } = await setUp();
    expect(await watched(client)).toEqual({ names: NAMES, errors: [] });
    const { path, replyBytes } = proxy.requests.find(isLaterPage);
    const { body } = await admin.request('GET', path.replace(/continue=[^&]*/, ''));
    expect(replyBytes).toBeLessThan(JSON.stringify(body).length / 5);
  });

  test('an empty namespace is an error, not every namespace', async () => {
    const { names } = await setUp();
    await expect(names({ namespace: '' })).rejects.toMatchObject({ code: 'INVALID_OBJECT' });
  });
});
