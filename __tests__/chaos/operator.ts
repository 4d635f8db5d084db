// One operator process. Its channel to the parent is its line to the cloud.
import { GROUP, WIDGET } from '../support/admin';
import { BACKUP, COLLECTION, DNS, NAMESPACE, VOLUME } from './keys';
import { naiveReconcile } from './naive';

const REQUEST_TIMEOUT_MS = 4_000;
const { kubeconfig, library, naive } = JSON.parse(process.env.CHAOS_OPERATOR);
// eslint-disable-next-line @typescript-eslint/no-require-imports
const { connect, createFinalizers, reconcileLoop, withFinalizers } = require(library);

// However the parent ends, this process follows.
process.on('disconnect', () => process.exit());
const send = (message) => process.send(message, (err) => err && process.exit());

const waiting = new Map();
let lastId = 0;
process.on('message', ({ id, outcome }) => {
  waiting.get(id)(outcome);
  waiting.delete(id);
});

function cloud(verb, { metadata: { uid } }, key?) {
  send({ id: ++lastId, request: { verb, uid, key } });
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

const provision = async (widget) => void (await cloud('provision', widget));

// Each status value is the uid that it is meant for, which gives away a write to a namesake.
const handlers = {
  async [BACKUP](widget, { setStatus }) {
    const done = (await cloud('remove', widget, BACKUP)) === 'done';
    setStatus({ [done ? 'backedUp' : 'backingUp']: widget.metadata.uid });
    if (!done) return { requeueAfterMs: 300, message: 'the backup is running' };
  },
  async [VOLUME](widget) {
    await cloud('remove', widget, VOLUME);
  },
  async [DNS](widget) {
    if ((await cloud('remove', widget, DNS)) === 'failed') throw new Error('the DNS provider is down');
  },
};

function safeReconcile(kubeConfig) {
  const client = connect(kubeConfig, { timeoutMs: REQUEST_TIMEOUT_MS });
  const finalizers = createFinalizers({ client, resource: WIDGET });
  finalizers.register(BACKUP, handlers[BACKUP]);
  finalizers.register(VOLUME, handlers[VOLUME], { after: [BACKUP] });
  finalizers.register(DNS, handlers[DNS]);
  return withFinalizers(finalizers, provision);
}

import('@kubernetes/client-node').then(({ CustomObjectsApi, KubeConfig, makeInformer }) => {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromString(kubeconfig);
  const api = kubeConfig.makeApiClient(CustomObjectsApi);
  const list = () =>
    api.listNamespacedCustomObject({ group: GROUP, version: 'v1', namespace: NAMESPACE, plural: 'widgets' });
  const reconcile = naive
    ? naiveReconcile(kubeConfig, { handlers, provision, timeoutMs: REQUEST_TIMEOUT_MS })
    : safeReconcile(kubeConfig);
  // Errors are the weather here, and nothing that an operator says is evidence.
  reconcileLoop(makeInformer(kubeConfig, COLLECTION, list), reconcile, { onError() {} });
  send('ready');
});
