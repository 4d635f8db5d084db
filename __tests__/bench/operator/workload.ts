// A custom resource shaped like a Deployment, since a peer serves only our own API group. Its spec is 2 kB of
// JSON. Its lists are keyed as a Deployment's are, so the server records managedFields in the same detail.
const open = (properties = {}) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
});
const keyedBy = (key, properties = {}) => ({
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': [key],
  items: { ...open({ [key]: { type: 'string' }, ...properties }), required: [key] },
});

const containers = keyedBy('name', {
  env: keyedBy('name'),
  ports: keyedBy('name'),
  volumeMounts: keyedBy('mountPath'),
});

export const SCHEMA = open({
  spec: open({ template: open({ spec: open({ containers, volumes: keyedBy('name') }) }) }),
  status: open({ conditions: keyedBy('type') }),
});

const probe = (path) => ({
  httpGet: { path, port: 'http', scheme: 'HTTP' },
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
});
const SETTINGS = [
  'DATABASE_HOST',
  'CACHE_HOST',
  'QUEUE_HOST',
  'SEARCH_HOST',
  'MAIL_HOST',
  'TRACES_HOST',
  'FLAGS_HOST',
];

export function specFor(name) {
  const labels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/part-of': 'shop' };
  const container = {
    name: 'app',
    image: `images.example.com/shop/${name}:1.24.3`,
    imagePullPolicy: 'IfNotPresent',
    ports: [
      { name: 'http', containerPort: 8080, protocol: 'TCP' },
      { name: 'metrics', containerPort: 9090, protocol: 'TCP' },
    ],
    env: SETTINGS.map((setting) => ({ name: setting, value: `${setting.toLowerCase()}.${name}.svc` })),
    resources: { limits: { cpu: '500m', memory: '512Mi' }, requests: { cpu: '100m', memory: '128Mi' } },
    volumeMounts: [{ name: 'settings', mountPath: '/etc/app', readOnly: true }],
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, runAsNonRoot: true },
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
  };
  return {
    replicas: 3,
    selector: { matchLabels: labels },
    strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } },
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
    template: {
      metadata: { labels },
      spec: {
        containers: [container],
        volumes: [{ name: 'settings', configMap: { name, defaultMode: 420 } }],
        serviceAccountName: name,
        restartPolicy: 'Always',
        dnsPolicy: 'ClusterFirst',
        schedulerName: 'default-scheduler',
        terminationGracePeriodSeconds: 30,
      },
    },
  };
}

export function statusFor(name) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const condition = (type, reason, message) => ({
    type,
    status: 'True',
    lastUpdateTime: now,
    lastTransitionTime: now,
    reason,
    message,
  });
  return {
    observedGeneration: 1,
    replicas: 3,
    updatedReplicas: 3,
    readyReplicas: 3,
    availableReplicas: 3,
    conditions: [
      condition('Available', 'MinimumReplicasAvailable', 'All three replicas are available.'),
      condition('Progressing', 'NewReplicaSetAvailable', `The rollout of ${name} is complete.`),
    ],
  };
}
