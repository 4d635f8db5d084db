// Holds what the fake knows of each built-in kind to a real server. It is a server of its own, since a Node or a
// volume would disturb other tests.
import { fakeCluster, startControlPlane } from 'kube-finalizers/testing';
import { BUILT_IN, selectableFields } from '../../../lib/testing/fake/built-in';
import { crdFor, WIDGET } from '../../support/admin';
import { describeReal } from '../../support/real';
import { apisFor } from './apis';

const labels = { app: 'a' };
const pod = { containers: [{ name: 'a', image: 'a' }] };
const template = { metadata: { labels }, spec: pod };
const workload = { spec: { selector: { matchLabels: labels }, template } };
const job = { spec: { template: { spec: { ...pod, restartPolicy: 'Never' } } } };
const binding = { roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'a' } };
const [accessModes, storage] = [['ReadWriteOnce'], { storage: '1Gi' }];

/** What makes an object of each kind valid. The other kinds need nothing. */
const FIELDS = {
  ClusterRoleBinding: binding,
  ControllerRevision: { data: {}, revision: 1 },
  CronJob: { spec: { schedule: '@daily', jobTemplate: job } },
  CustomResourceDefinition: crdFor(WIDGET),
  DaemonSet: workload,
  Deployment: workload,
  EndpointSlice: { addressType: 'IPv4', endpoints: [] },
  Event: { involvedObject: { namespace: 'default' } },
  HorizontalPodAutoscaler: {
    spec: { maxReplicas: 1, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' } },
  },
  Ingress: { spec: { defaultBackend: { service: { name: 'a', port: { number: 80 } } } } },
  IngressClass: { spec: { controller: 'example.com/a' } },
  Job: job,
  PersistentVolume: { spec: { accessModes, capacity: storage, hostPath: { path: '/a' } } },
  PersistentVolumeClaim: { spec: { accessModes, resources: { requests: storage } } },
  Pod: { spec: pod },
  PodTemplate: { template },
  PriorityClass: { value: 1 },
  ReplicaSet: workload,
  ReplicationController: { spec: { template } },
  RoleBinding: binding,
  Service: { spec: { ports: [{ port: 80 }] } },
  StatefulSet: workload,
  StorageClass: { provisioner: 'example.com/a' },
  VolumeAttachment: { spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } } },
};

const withKey = (object, key) => ({ ...object, metadata: { ...object.metadata, finalizers: [key] } });

describeReal('built-in kinds', () => {
  let plane, server, real, fake;
  beforeAll(async () => {
    [plane, server] = await Promise.all([startControlPlane({ controllers: false }), fakeCluster().listen()]);
    [real, fake] = [plane, server].map(({ kubeconfigPath }) => apisFor(kubeconfigPath, 'default'));
  });
  afterAll(() => Promise.all([plane?.stop(), server?.stop()]));

  async function traitsOf({ objects, draft }, mapping) {
    const { apiVersion, kind } = mapping;
    const { name: plural, namespaced } = await objects.resource(apiVersion, kind);
    const hasStatus = objects.apiVersionResourceCache[apiVersion].resources.some(
      ({ name }) => name === `${plural}/status`,
    );
    const codeOf = (call) =>
      call.then(
        () => 200,
        ({ code }) => code,
      );
    const tryKey = (key) =>
      codeOf(objects.create(withKey(draft({ apiVersion, kind }, {}, FIELDS[kind]), key), undefined, 'All'));
    const bareKeys = [await tryKey('plain'), await tryKey('orphan')];
    const created = await objects.create(draft({ apiVersion, kind }, {}, FIELDS[kind]));
    const fieldSelector = selectableFields(mapping)
      .map((field) => `${field}!=none`)
      .join();
    const unused = Array(4).fill(undefined);
    const { items } = await objects.list(apiVersion, kind, ...unused, fieldSelector);
    delete created.metadata.resourceVersion;
    return {
      plural,
      namespaced,
      hasStatus,
      selected: items.some(({ metadata }) => metadata.uid === created.metadata.uid),
      blindUpdate: await codeOf(objects.replace(created)),
      bareKeys,
      deleteReply: (await objects.delete(created, ...unused, 'Background')).kind,
    };
  }

  test.each(BUILT_IN)('$kind is served as by a real server', async (mapping) => {
    const traits = await traitsOf(real, mapping);
    expect(traits.selected).toBe(true);
    expect(await traitsOf(fake, mapping)).toEqual(traits);
  });

  test("a strategic merge replaces a budget's selector, which is why the fake refuses one", async () => {
    const budget = (matchLabels) =>
      real.draft(
        { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' },
        { name: 'b' },
        { spec: { selector: { matchLabels } } },
      );
    await real.objects.create(budget({ a: '1' }));
    expect((await real.objects.patch(budget({ b: '2' }))).spec.selector.matchLabels).toEqual({ b: '2' });
  });
});
