import { GROUP } from '../support/admin';

const grant = (apiGroups, resources, verbs) => ({ apiGroups, resources, verbs });
const EVENTS = grant(['', 'events.k8s.io'], ['events'], ['create', 'patch']);
const WIDGETS = [
  grant([GROUP], ['widgets'], ['get', 'list', 'watch', 'patch', 'update']),
  grant([GROUP], ['widgets/status'], ['patch']),
];

/** The set-up of 0.1.0: client-node's informer, no leader, and a cloud that fences off stale provisions. */
const released = {
  strict: false,
  replicas: 3,
  maxLanes: 60,
  rules: [...WIDGETS, EVENTS],
  /** The share of requests that each kind of fault hits. */
  faultRate: 0.02,
  timeoutMs: 4_000,
  /** They come in turn, each at least `rounds` times. */
  disruptions: ['operators killed'],
  rounds: 2,
  lifecyclesPerDisruption: 100,
  lifecyclesPerRestart: 1_000,
};

/** What the manual recommends. `strict`: the cloud has no fence, and the judge has no "known limits". */
const recommended = {
  strict: true,
  replicas: 2,
  maxLanes: 100,
  rules: [
    ...WIDGETS,
    EVENTS,
    grant([''], ['secrets'], ['get', 'list', 'patch', 'update']),
    grant([''], ['configmaps'], ['get', 'list', 'create', 'delete']),
    grant(['coordination.k8s.io'], ['leases'], ['get', 'create', 'update']),
  ],
  faultRate: 0.01,
  timeoutMs: 2_000,
  leaseMs: 5_000,
  disruptions: ['silent watches', 'leaders paused', 'operators killed', 'watches expired', 'partitions'],
  rounds: 1,
  lifecyclesPerDisruption: 200,
  lifecyclesPerRestart: 3_000,
};

export const PROFILES = {
  recommended,
  /** The same, with an admission policy that creates each object with its keys. */
  policy: { ...recommended, policy: true },
  released,
  naive: { ...released, naive: true },
};

/** What `--without` can take from the recommended set-up, and the violations that must then be found. */
export const GUARDS = {
  leader: ['two leaders at work', 'leaked resources'],
  'last-key': ['namesakes deleted'],
  'catch-up': ['leaked resources'],
  reports: ['leaked resources'],
  holds: ['needed Secrets that went early'],
  releases: ['holds that outlived their key'],
  pacing: ['keys run early without a change'],
  dependents: ['dependents that outlived their owner'],
  sweeps: ['dependents left behind', 'Secrets left behind'],
  marks: ['dependents deleted under a live owner'],
};
