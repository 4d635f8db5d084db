import { connect } from 'kube-finalizers';
import { adminFor } from './admin';
import { loadKubeConfig } from './kubeconfig';
import { startProxy } from './proxy';

export const kubeconfigPath = process.env.TEST_KUBECONFIG;

/** `describe` for tests that need the shared control plane. */
export const describeReal = kubeconfigPath ? describe : describe.skip;

export const admin = kubeconfigPath ? adminFor(kubeconfigPath) : undefined;

const cleanups = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});
afterAll(() => admin?.close());

/** Runs after the current test, last first. */
export function afterTest(cleanup) {
  cleanups.push(cleanup);
}

/** A client that is closed after the test. `config` is as for `admin.kubeconfig`. */
export function realClient(config = {}, options?) {
  const client = connect(loadKubeConfig(admin.kubeconfig(config)), options);
  afterTest(() => client.close());
  return client;
}

/** A client whose requests pass through a proxy that records them and can meddle. */
export async function proxiedClient({ user, options } = {}) {
  const proxy = await startProxy(admin);
  afterTest(() => proxy.close());
  return { proxy, client: realClient({ user, cluster: proxy.cluster }, options) };
}
