// Whole lifecycles on a real server: `finalize` against hand-written client-node code, and against bare patches.
import { CoreV1Api, CustomObjectsApi, PatchStrategy, setHeaderOptions } from '@kubernetes/client-node';
import { connect } from 'kube-finalizers';
import { GROUP, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { timeLifecycles, viaFinalize } from './lifecycles';
import { alternate } from './measure';
import { KEYS, registryOf } from './registry';

export const needsCluster = true;

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const ROUNDS = 15;

/** What a careful author writes today: a merge patch that carries the resourceVersion. */
function handWritten(kubeConfig, resource) {
  const [core, custom] = [CoreV1Api, CustomObjectsApi].map((api) => kubeConfig.makeApiClient(api));
  const asMerge = setHeaderOptions('Content-Type', PatchStrategy.MergePatch);
  const write = ({ metadata: { namespace, name, resourceVersion } }, finalizers) => {
    const request = { namespace, name, body: { metadata: { resourceVersion, finalizers } } };
    return resource === CONFIG_MAP
      ? core.patchNamespacedConfigMap(request, asMerge)
      : custom.patchNamespacedCustomObject(
          { ...request, group: GROUP, version: 'v1', plural: 'widgets' },
          asMerge,
        );
  };
  return { add: (object) => write(object, KEYS), remove: (object) => write(object, []) };
}

/** Two unguarded merge patches on kept-alive connections: unsafe, but as little as can be sent. */
function bare(admin) {
  return { add: (object) => admin.setKeys(object, KEYS), remove: (object) => admin.setKeys(object, []) };
}

/** The same with the read that safety needs: what three requests cost with no library around them. */
function bareWithRead(admin) {
  const { add, remove } = bare(admin);
  return { add, remove: async (object) => remove(await admin.get(object)) };
}

export async function run({ admin }) {
  const kubeConfig = loadKubeConfig(admin.kubeconfig());
  const client = connect(kubeConfig);
  const rows = [];
  for (const resource of [CONFIG_MAP, WIDGET]) {
    for (const [width, count] of [
      [1, 20],
      [16, 160],
    ]) {
      const timing = (contender) => () => timeLifecycles(admin, resource, contender, count, width);
      const ms = await alternate(
        {
          ours: timing(viaFinalize(registryOf(client))),
          theirs: timing(handWritten(kubeConfig, resource)),
          bare: timing(bare(admin)),
          three: timing(bareWithRead(admin)),
        },
        ROUNDS,
      );
      const cell = `${resource === WIDGET ? 'custom resource' : 'ConfigMap'}, ${width} at a time`;
      rows.push(
        { name: `${cell}: lifecycles a second`, value: Math.round((count * 1000) / ms.ours) },
        {
          name: `${cell}: against hand-written client-node`,
          value: ms.theirs / ms.ours,
          // A custom resource costs the server more, which leaves a client less to win.
          atLeast: width === 16 && resource === CONFIG_MAP ? 4 : undefined,
        },
        { name: `${cell}: against two bare patches`, value: ms.bare / ms.ours, atLeast: 0.6 },
        { name: `${cell}: against two bare patches and a read`, value: ms.three / ms.ours },
      );
    }
  }
  client.close();
  return rows;
}
