import { CoreV1Api, CustomObjectsApi } from '@kubernetes/client-node';
import { createFinalizers, whileInUse } from 'kube-finalizers';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, describeReal, realClient } from '../support/real';
import { CONFIG_MAP, draft, ownBucketKind, SECRET } from './dependents-support';
import { runSnippet } from './example-operator-support';

const [IN_USE, CLEANUP] = ['test.example.com/in-use', 'test.example.com/cleanup'];

describeReal('whileInUse', () => {
  test("holds the object and the cleanup after it until client-node's list shows no user", async () => {
    const namespace = await admin.namespace();
    const core = loadKubeConfig(admin.kubeconfig()).makeApiClient(CoreV1Api);
    const cleanup = jest.fn();
    const finalizers = createFinalizers({ client: realClient(), paced: false });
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

  test("the manual's example keeps the key on a 404, as a wrong plural gives, and while a Backup is left", async () => {
    const BUCKET = ownBucketKind();
    const BACKUP = { ...BUCKET, kind: 'Backup' };
    const [group] = BUCKET.apiVersion.split('/');
    const [namespace] = await Promise.all([
      admin.namespace(),
      admin.installCrd(BUCKET),
      admin.installCrd(BACKUP),
    ]);
    const api = loadKubeConfig(admin.kubeconfig()).makeApiClient(CustomObjectsApi);

    /** One reconcile by an operator that has copied the example, with this plural. */
    async function reconcileWith(plural) {
      const client = realClient();
      const finalizers = createFinalizers({ client, events: 'off', onError() {} });
      const customObjects = {
        listNamespacedCustomObject: (request) =>
          api.listNamespacedCustomObject({ ...request, group, plural }),
      };
      await runSnippet('docs/dependents.md', 'whileInUse', client, {
        finalizers,
        customObjects,
        deleteBucket() {},
      });
      return finalizers.finalize(await admin.get(bucket));
    }
    const bucket = await admin.create(draft(BUCKET, namespace));
    const backup = await admin.create(
      draft(BACKUP, namespace, {}, { spec: { bucket: bucket.metadata.name } }),
    );
    await reconcileWith('backups');
    await admin.delete(bucket);

    expect((await reconcileWith('backup')).pending).toMatchObject([
      { reason: 'failed' },
      { reason: 'blocked' },
    ]);
    expect((await reconcileWith('backups')).pending).toMatchObject([
      { reason: 'waiting' },
      { reason: 'blocked' },
    ]);
    await admin.delete(backup);
    expect((await reconcileWith('backups')).state).toBe('finalized');
  });
});
