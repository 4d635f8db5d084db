import { ApiException, CoreV1Api, CustomObjectsApi } from '@kubernetes/client-node';
import { createFinalizers, whileInUse } from 'kube-finalizers';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, describeReal, realClient } from '../support/real';
import { until } from '../support/until';
import { CONFIG_MAP, draft, ownBucketKind, SECRET } from './dependents-support';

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

  test("the manual's example lets the object go when both CRDs are deleted, and not on another failure", async () => {
    const BUCKET = ownBucketKind();
    const BACKUP = { ...BUCKET, kind: 'Backup' };
    const [group] = BUCKET.apiVersion.split('/');
    const [namespace, ...crds] = await Promise.all([
      admin.namespace(),
      admin.installCrd(BUCKET),
      admin.installCrd(BACKUP),
    ]);
    const apiAs = (user?) => loadKubeConfig(admin.kubeconfig({ user })).makeApiClient(CustomObjectsApi);
    let customObjects = apiAs();

    async function backupsOf(bucket) {
      try {
        const { items } = await customObjects.listNamespacedCustomObject({
          group,
          version: 'v1',
          plural: 'backups',
          namespace: bucket.metadata.namespace,
        });
        return items.filter((backup) => backup.spec.bucket === bucket.metadata.name);
      } catch (err) {
        // A list gets a 404 only when its kind is not served: the CRD went, and every Backup with it.
        if (err instanceof ApiException && err.code === 404) return [];
        throw err;
      }
    }
    const finalizers = createFinalizers({ client: realClient(), events: 'off' });
    finalizers.register(IN_USE, whileInUse(backupsOf));

    const bucket = await admin.create(draft(BUCKET, namespace, { finalizers: [IN_USE] }));
    const backup = await admin.create(
      draft(BACKUP, namespace, {}, { spec: { bucket: bucket.metadata.name } }),
    );
    const reconcile = async () => finalizers.finalize(await admin.get(bucket));
    await admin.delete(crds[0]);
    await until(async () => (await admin.get(bucket)).metadata.deletionTimestamp);
    expect((await reconcile()).pending).toMatchObject([{ reason: 'waiting' }]);

    const backups = await admin.pathOf({ ...backup, metadata: { namespace } });
    await admin.delete(crds[1]);
    await until(async () => (await admin.request('GET', backups)).status === 404);
    customObjects = apiAs({ token: await admin.tokenWith([]) });
    expect((await reconcile()).pending).toMatchObject([{ reason: 'failed' }]);
    customObjects = apiAs();
    expect((await reconcile()).removed).toEqual([IN_USE]);
    await until(async () => !(await admin.get(crds[0])));
  });
});
