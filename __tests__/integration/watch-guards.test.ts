// The same bad servers, under `watch` and under client-node's informer.
import { CoreV1Api, makeInformer } from '@kubernetes/client-node';
import { connect, watch } from 'kube-finalizers';
import { supervise } from '../../lib/controller/supervise';
import { everythingIn } from '../support/connecting';
import { loadKubeConfig } from '../support/kubeconfig';
import { afterTest } from '../support/real';
import { reply, SECRET } from '../support/stub-server';
import { until } from '../support/until';
import { CONFIG_MAP, itemAt, line, page, startWatchStub, streams } from '../support/watch-stub';

const INFORMERS = {
  watch(kubeConfig) {
    const client = connect(kubeConfig);
    afterTest(() => client.close());
    return watch(client, CONFIG_MAP);
  },
  "client-node's informer": (kubeConfig) =>
    makeInformer(kubeConfig, '/api/v1/configmaps', () =>
      kubeConfig.makeApiClient(CoreV1Api).listConfigMapForAllNamespaces(),
    ),
};
const ends = (text?) => (outgoing) => outgoing.end(text);
const error = (code) => line('ERROR', { kind: 'Status', code, message: SECRET });
const change = streams(line('MODIFIED', itemAt('9')));

beforeEach(() => jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] }));
afterEach(() => jest.useRealTimers());

describe.each(Object.entries(INFORMERS))('%s', (_, informerFor) => {
  function start(stub) {
    const cluster = { server: `http://127.0.0.1:${stub.port}`, 'insecure-skip-tls-verify': true };
    const kubeConfig = loadKubeConfig(
      JSON.stringify({
        clusters: [{ name: 'stub', cluster }],
        users: [{ name: 'stub', user: { token: 'token' } }],
        contexts: [{ name: 'stub', context: { cluster: 'stub', user: 'stub' } }],
        'current-context': 'stub',
      }),
    );
    const seen = { versions: [], deleted: [], errors: [], synced: 0 };
    const stop = supervise(informerFor(kubeConfig), {
      changed: ({ metadata }) => seen.versions.push(metadata.resourceVersion),
      deleted: ({ metadata }, witnessed) => seen.deleted.push([metadata.name, witnessed]),
      failed: (err) => seen.errors.push(err),
      synced: () => seen.synced++,
    });
    afterTest(stop);
    return Object.assign(seen, { stop, kubeConfig });
  }

  test('opens a silent watch again from its last version, with no list and no error', async () => {
    const stub = await startWatchStub([
      streams(line('BOOKMARK', itemAt('4')), line('ADDED', itemAt('5', 'two'))),
      change,
    ]);
    const seen = start(stub);
    await until(() => seen.versions.includes('5'));
    jest.advanceTimersByTime(90_000);
    await until(() => seen.versions.includes('9'));
    expect([stub.log, seen.errors]).toEqual([['list', 'watch 1', 'watch 5'], []]);
  });

  test('asks for bookmarks, and resumes from one', async () => {
    const stub = await startWatchStub([
      ends(line('BOOKMARK', { metadata: { resourceVersion: '7' } })),
      change,
    ]);
    const seen = start(stub);
    await until(() => seen.versions.includes('9'));
    expect([stub.log, seen.versions]).toEqual([
      ['list', 'watch 1', 'watch 7'],
      ['1', '9'],
    ]);
    expect(stub.requests[1]).toContain('allowWatchBookmarks=true');
  });

  test.each([
    ['ends at once', ends(), 'BAD_REPLY', 2],
    ['sends an ERROR event', streams(error(500)), 'SERVER_ERROR', 1],
    ['sends a 410 event', ends(error(410)), expect.stringMatching(/EXPIRED|BAD_REPLY/), 2],
    ['is answered 410', reply(410, ''), expect.stringMatching(/EXPIRED|BAD_REPLY/), 2],
  ])('backs off and names the kind when each watch %s', async (_, answer, code, tries) => {
    const stub = await startWatchStub([answer]);
    const seen = start(stub);
    for (const round of [0, 1, 2]) {
      await until(() => seen.errors.length > round);
      expect(stub.log.filter((entry) => entry !== 'list')).toHaveLength(tries + round);
      expect(jest.getTimerCount()).toBe(1);
      jest.advanceTimersByTime(500 * 2 ** round);
    }
    expect(seen.errors[0]).toMatchObject({ code, message: expect.stringContaining('configmaps') });
    expect(everythingIn(seen.errors)).not.toContain(SECRET);
  });

  test('lists again after one 410, with no error, and does not witness what went meanwhile', async () => {
    const expire = (outgoing) => (
      (stub.list = page([], { resourceVersion: '8' })),
      ends(error(410))(outgoing)
    );
    const stub = await startWatchStub([expire, change]);
    const seen = start(stub);
    await until(() => seen.versions.includes('9'));
    expect([stub.log, seen.deleted, seen.errors]).toEqual([
      ['list', 'watch 1', 'list', 'watch 8'],
      [['one', false]],
      [],
    ]);
  });

  test('reports a login that fails when the watch is opened again, and retries', async () => {
    let first;
    const stub = await startWatchStub([(outgoing) => streams()((first = outgoing)), change]);
    const seen = start(stub);
    await until(() => first);
    const { answer } = stub;
    stub.answer = reply(401, '');
    const plugin = jest.spyOn(seen.kubeConfig, 'applyAuthorizationHeader').mockRejectedValue(new Error('no'));
    first.end();
    await until(() => seen.errors.length > 0);
    expect(plugin).toHaveBeenCalled();
    plugin.mockRestore();
    stub.answer = answer;
    jest.advanceTimersByTime(500);
    await until(() => seen.versions.includes('9'));
    expect([stub.log, seen.errors.length]).toEqual([['list', 'watch 1', 'watch 1'], 1]);
  });

  test('is not synced by a list that fails', async () => {
    const stub = await startWatchStub([change]);
    const { list } = stub;
    stub.list = reply(403, '');
    const seen = start(stub);
    await until(() => seen.errors.length > 0);
    expect(seen.synced).toBe(0);
    stub.list = list;
    jest.advanceTimersByTime(500);
    await until(() => seen.synced > 0);
  });

  test('stops at once while the first list is unanswered, and leaves no timer', async () => {
    const stub = await startWatchStub([change]);
    stub.list = () => undefined;
    const seen = start(stub);
    await until(() => stub.log.length > 0);
    await seen.stop();
    expect([jest.getTimerCount(), seen.errors]).toEqual([0, []]);
  });
});
