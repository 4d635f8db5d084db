import { setMaxListeners } from 'node:events';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor, GROUP, WIDGET } from '../support/admin';
import { createCloud } from './cloud';
import { startFleet } from './fleet';
import { watchHistory } from './history';
import { judge } from './judge';
import { rivalKeysOf } from './keys';
import { startNetwork } from './network';
import { seeded } from './random';
import { waitFor } from './wait';
import { runWorkload } from './workload';

const LIFECYCLES_PER_KILL = 100;
const LIFECYCLES_PER_RESTART = 1_000;
const MAX_LANES = 60;
const LAST_LIFECYCLES = 20;
/** How long objects may take to finish once the faults have stopped. */
const SETTLE_MS = 180_000;
const RULES = [
  { apiGroups: [GROUP], resources: ['widgets', 'widgets/status'], verbs: ['get', 'list', 'watch', 'patch'] },
  { apiGroups: ['', 'events.k8s.io'], resources: ['events'], verbs: ['create', 'patch'] },
];

/** A run that lasts longer than this is stopped, and fails. */
export const timeLimitMs = (lifecycles) => 360_000 + 500 * lifecycles;

/** One run on a control plane of its own. `library` is the module that the operators load. */
export async function runChaos({ lifecycles, seed, naive = false, library = 'kube-finalizers' }) {
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const fail = (err) => ending.abort(err);
  const closers = [];
  const closing = (part) => (closers.unshift(part.close), part);

  const plane = await startControlPlane({ controllers: false });
  const timer = setTimeout(() => fail(new Error('The run passed its time limit.')), timeLimitMs(lifecycles));
  try {
    let calm = false;
    const admin = closing(adminFor(plane.kubeconfigPath));
    await admin.installCrd(WIDGET);
    const user = { token: await admin.tokenWith(RULES) };
    const history = closing(await watchHistory(plane, fail));
    const cloud = createCloud(history, seeded(seed, 'cloud'), () => !calm);
    const network = closing(await startNetwork(admin, seeded(seed, 'network'), () => !calm, signal));
    const kubeconfig = admin.kubeconfig({ user, cluster: network.cluster });
    const fleet = closing(startFleet({ kubeconfig, library, naive }, cloud, { signal, fail }));
    const { lives } = history;

    /** Acts at even steps of the workload's progress, so that a slow machine gets as many faults. */
    async function spread(times, act) {
      for (let n = 1; n <= times; n++) {
        await waitFor(() => lives.length >= (lifecycles * n) / (times + 1), signal);
        await act();
      }
    }

    let restarts = 0;
    await fleet.ready();
    const startedAt = performance.now();
    const lanes = Math.min(MAX_LANES, Math.ceil(lifecycles / 5));
    const workload = runWorkload({ admin, history, cloud, seed, signal, fail }, lanes, () => calm);
    workload.catch(fail);
    await Promise.all([
      spread(Math.max(2, Math.ceil(lifecycles / LIFECYCLES_PER_KILL)), fleet.killOne),
      spread(Math.ceil(lifecycles / LIFECYCLES_PER_RESTART), async () => {
        await plane.restartApiServer();
        restarts++;
      }),
    ]);
    // However late the last disruption ended, some lifecycles start after it.
    const target = Math.max(lifecycles, lives.length + LAST_LIFECYCLES);
    await waitFor(() => lives.length >= target, signal);

    calm = true;
    const calmAt = performance.now();
    const unfinished = () => lives.filter(({ goneAt }) => !goneAt).length;
    const unfinishedAtCalm = unfinished();
    await workload;
    await waitFor(() => unfinished() === 0, signal, SETTLE_MS);

    const answered = (outcome) => cloud.calls.filter((call) => call.outcome === outcome).length;
    const versions = lives.flatMap((life) => life.versions);
    return {
      ...judge(lives, cloud.calls),
      /** What really happened. A zero means that the run proves less than it claims. */
      exercised: {
        lifecycles: lives.length,
        namesakes: lives.filter(({ isNamesake }) => isNamesake).length,
        'objects provisioned': cloud.provisioned.size,
        'stored versions': versions.length,
        "versions with a rival's key": versions.filter(({ object }) => rivalKeysOf(object).length > 0).length,
        ...network.counts(),
        'cleanups told to wait': answered('waiting'),
        'cleanups that failed': answered('failed'),
        'operators killed': fleet.kills(),
        'API server restarts': restarts,
        'objects unfinished when the faults stopped': unfinishedAtCalm,
      },
      seconds: {
        'under faults': Math.round((calmAt - startedAt) / 1000),
        'to finish afterwards': Math.round((performance.now() - calmAt) / 1000),
      },
    };
  } finally {
    clearTimeout(timer);
    ending.abort();
    await Promise.allSettled(closers.map(async (close) => close()));
    await plane.stop();
  }
}
