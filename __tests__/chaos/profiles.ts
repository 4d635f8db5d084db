import { GROUP } from '../support/admin';

const grant = (apiGroups, resources, verbs) => ({ apiGroups, resources, verbs });

/** With this package's watch, loop and Lease. */
const recommended = {
  replicas: 2,
  rules: [
    grant([GROUP], ['widgets'], ['get', 'list', 'watch', 'patch', 'update']),
    grant([GROUP], ['widgets/status'], ['patch']),
    grant(['', 'events.k8s.io'], ['events'], ['create', 'patch']),
    grant([''], ['secrets'], ['get', 'list', 'patch', 'update']),
    grant([''], ['configmaps'], ['get', 'list', 'create', 'delete']),
    grant(['coordination.k8s.io'], ['leases'], ['get', 'create', 'update']),
  ],
  /** The share of requests that each kind of fault hits. */
  faultRate: 0.01,
  timeoutMs: 2_000,
  leaseMs: 5_000,
  firstRelease: 'single',
  /** They come in turn, each at least once. Four rollouts make every kind of change to the keys. */
  disruptions: [
    ...['silent watches', 'rollouts', 'leaders paused', 'rollouts', 'operators killed'],
    ...['rollouts', 'watches expired', 'rollouts', 'partitions'],
  ],
  lifecyclesPerDisruption: 110,
  lifecyclesPerRestart: 3_000,
};

/** One replica with no Lease, which calls `finalize` from client-node's informer and a queue of names. */
const informer = {
  ...recommended,
  ownLoop: true,
  replicas: 1,
  disruptions: ['watches expired', 'rollouts', 'rollouts', 'operators killed', 'rollouts', 'rollouts'],
};

export const PROFILES = {
  recommended,
  /** An admission policy creates each object with its keys, and so needs a release that knows them all. */
  policy: { ...recommended, policy: true, firstRelease: 'added' },
  informer,
  naive: { ...informer, naive: true, firstRelease: 'split', disruptions: ['operators killed'] },
};

/** What `--without` can take from the recommended set-up, and the violations that must then be found. */
export const GUARDS = {
  leader: ['two leaders at work', 'leaked resources'],
  'last-key': ['namesakes deleted'],
  /** Sets `catchUp: false`. */
  waits: ['drops without their backup', 'leaked resources'],
  /** Sets `catchUp: true`, which cannot tell a key that was never added from one that a person took off. */
  caution: ['keys run after a person removed them'],
  administrator: ['stuck objects'],
  reports: ['leaked resources'],
  holds: ['needed Secrets that went early'],
  releases: ['holds that outlived their key'],
  pacing: ['keys run early without a change'],
  dependents: ['dependents that outlived their owner'],
  sweeps: ['dependents left behind', 'Secrets left behind'],
  marks: ['dependents deleted under a live owner'],
};
