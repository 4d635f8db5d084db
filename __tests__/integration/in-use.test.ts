import { CoreV1Api } from '@kubernetes/client-node';
import { createFinalizers, whileInUse } from 'kube-finalizers';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, describeReal, realClient } from '../support/real';
import { CONFIG_MAP, draft, SECRET } from './dependents-support';

const [IN_USE, CLEANUP] = ['test.example.com/in-use', 'test.example.com/cleanup'];

describeReal('whileInUse', () => {
  test("holds the object and the cleanup after it until client-node's list shows no user", async () => {
    const namespace = await admin.namespace();
    const core = loadKubeConfig(admin.kubeconfig()).makeApiClient(CoreV1Api);
    const cleanup = jest.fn();
    const finalizers = createFinalizers({ client: realClient() });
    const findUsers = async ({ metadata }) =>
      (await core.listNamespacedConfigMap({ namespace, labelSelector: `uses=${metadata.name}` })).items;
    finalizers.register(IN_USE, whileInUse(findUsers));
    finalizers.register(CLEANUP, cleanup, { after: [IN_USE] });
    const secret = await admin.create(draft(SECRET, namespace, { finalizers: [IN_USE, CLEANUP] }));
    const labels = { uses: secret.metadata.name };
    const user = await admin.create(draft(CONFIG_MAP, namespace, { name: 'app', labels }));

    const { object } = await finalizers.finalize(await admin.delete(secret));
    const { annotations } = (await admin.get(secret)).metadata;
    expect(annotations[`pending.${IN_USE}`]).toBe(`waiting: in use by ${namespace}/app`);
    expect(cleanup).not.toHaveBeenCalled();

    await admin.delete(user);
    await finalizers.finalize(object);
    expect(cleanup).toHaveBeenCalledTimes(1);
    expect(await admin.get(secret)).toBeUndefined();
  });
});
