import { setMaxListeners } from 'node:events';
import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor, WIDGET } from '../support/admin';
import { startAdministrator } from './administrator';
import { startAdmission } from './admission';
import { createCloud } from './cloud';
import { DISRUPTIONS } from './disruptions';
import { startFleet } from './fleet';
import { watchHistory } from './history';
import { judge } from './judge';
import { CHILD_NAMESPACE, rivalKeysOf } from './keys';
import { startNetwork } from './network';
import { installPolicy, POLICY_FLAGS } from './policy';
import { PROFILES } from './profiles';
import { seeded } from './random';
import { controlProblems } from './verdict';
import { clock, waitFor } from './wait';
import { startWorkload } from './workload';

const LAST_LIFECYCLES = 20;
const MAX_LANES = 100;
/** So few slots that a backlog has to queue for them. */
const LANES_PER_SLOT = 20;
/** How many more lifecycles a run may take for everything to have happened once. */
const MAX_EXTRA_LIFECYCLES = 1_000;
/** How long objects may take to finish once the faults have stopped. With a guard off, some never will. */
const SETTLE_MS = { guarded: 180_000, unguarded: 20_000, naive: 0 };
/** How much of that may be left for repairs and an audit, once every object has gone. */
const REPAIR_MS = 45_000;
/** The violations that time may still mend. */
const UNSETTLED = [
  'stuck objects',
  'leaked resources',
  'Secrets left behind',
  'dependents left behind',
  'leaks that an audit missed',
];

/** A run that lasts longer than this is stopped, and fails. */
export const timeLimitMs = (lifecycles) => 360_000 + 500 * lifecycles;

/**
 * One run on a control plane of its own. `library` is the module that the operators load, and `without` any guards
 * that they leave out. After `minutes` no further lifecycle starts. `overrides` go into the profile: with no
 * `disruptions`, only single requests fail. The report's `record` is all that the judge read.
 */
export async function runChaos(options) {
  const {
    lifecycles,
    seed,
    profile: name,
    without,
    minutes = Infinity,
    library = 'kube-finalizers',
  } = options;
  const profile = { ...PROFILES[name], ...options.overrides };
  const disrupted = profile.disruptions.length > 0;
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const fail = (err) => ending.abort(err);
  const closers = [];
  const closing = (part) => (closers.unshift(part.close), part);

  const plane = await startControlPlane({
    controllers: false,
    apiServerArgs: profile.policy ? POLICY_FLAGS : [],
  });
  const timer = setTimeout(() => fail(new Error('The run passed its time limit.')), timeLimitMs(lifecycles));
  try {
    let calm = false;
    const faulty = () => !calm;
    const admin = closing(adminFor(plane.kubeconfigPath));
    await Promise.all([admin.installCrd(WIDGET), admin.namespace(CHILD_NAMESPACE)]);
    if (profile.policy) await installPolicy(admin);
    const user = { token: await admin.tokenWith(profile.rules) };
    const history = closing(await watchHistory(plane, fail));
    const cloud = createCloud(history, { random: seeded(seed, 'cloud'), faulty });
    const run = { admin, history, cloud, seed, profile, faulty, signal, fail };
    const admission = closing(await startAdmission(run));
    const network = closing(await startNetwork(admin, { ...run, random: seeded(seed, 'network') }));
    const kubeconfigs = network.links.map(({ cluster }, slot) => {
      const file = `${plane.kubeconfigPath}-${slot}`;
      writeFileSync(file, admin.kubeconfig({ user, cluster }));
      return file;
    });
    const lanes = Math.min(MAX_LANES, Math.ceil(lifecycles / 5));
    const slots = Math.ceil(lanes / LANES_PER_SLOT);
    const settings = { ...profile, release: profile.firstRelease, library, without, slots };
    const fleet = closing(startFleet(settings, kubeconfigs, cloud, run));
    const skips = !without?.includes('administrator');
    const administrator = closing(startAdministrator(run, plane.kubeconfigPath, fleet, { skips }));
    const { lives, secrets, children } = history;
    const { calls, audits } = cloud;
    const changes = new Set();
    const record = { lives, secrets, children, calls, audits, reports: fleet.reports, changes, profile };
    const kinds = disrupted ? [...profile.disruptions, 'API server restarts'] : [];
    const done = Object.fromEntries(kinds.map((kind) => [kind, 0]));

    /** Acts at even steps of the workload's progress, so that a slow machine gets as many faults. */
    async function spread(times, act) {
      for (let n = 0; n < times && disrupted; n++) {
        await waitFor(() => timeIsUp() || lives.length >= (lifecycles * (n + 1)) / (times + 1), signal);
        if (timeIsUp()) return;
        await act(n);
      }
    }

    const random = seeded(seed, 'disruptions');
    async function disrupt(n) {
      const kind = profile.disruptions[n % profile.disruptions.length];
      await DISRUPTIONS[kind](await fleet.atWork(), {
        ...run,
        fleet,
        network,
        workload,
        administrator,
        changes,
        random,
      });
      done[kind]++;
      options.onProgress?.(lives.length);
    }

    function assess() {
      const verdict = judge(record);
      const answered = (outcome) => calls.filter((call) => call.outcome === outcome).length;
      const versions = lives.flatMap((life) => life.versions);
      /** What really happened. A zero means that the run proves less than it claims. */
      const exercised = {
        lifecycles: lives.length,
        namesakes: lives.filter(({ isNamesake }) => isNamesake).length,
        'objects provisioned': cloud.provisioned.size,
        'stored versions': versions.length,
        "versions with a rival's key": versions.filter(({ object }) => rivalKeysOf(object).length > 0).length,
        ...network.counts(),
        'cleanups told to wait': answered('waiting'),
        'cleanups that failed': answered('failed'),
        'cleanups with a slow answer': calls.filter(({ lagMs }) => lagMs > 0).length,
        ...done,
        ...admission.counts(),
        ...(disrupted && administrator.counts()),
        ...verdict.exercised,
      };
      return { ...verdict, exercised };
    }

    await fleet.ready();
    const startedAt = performance.now();
    const timeIsUp = () => performance.now() - startedAt > minutes * 60_000;
    const workload = startWorkload(run, lanes, () => calm);
    const fewest = profile.disruptions.length;
    await Promise.all([
      spread(Math.max(fewest, Math.ceil(lifecycles / profile.lifecyclesPerDisruption)), disrupt),
      spread(Math.ceil(lifecycles / profile.lifecyclesPerRestart), async () => {
        const since = clock();
        await plane.restartApiServer();
        fleet.reports.push({ type: 'outage', since, at: clock() });
        done['API server restarts']++;
      }),
      spread(profile.naive || without ? 0 : 1, administrator.restoreOrphans),
    ]);
    // However late the last disruption ended, some lifecycles start after it. More do while chance has left a gap.
    const hasGap = () =>
      profile.naive
        ? controlProblems(assess()).length > 0
        : !without && Object.values(assess().exercised).includes(0);
    do {
      const target = Math.max(lifecycles, lives.length + LAST_LIFECYCLES);
      await waitFor(() => timeIsUp() || lives.length >= target, signal);
    } while (!timeIsUp() && lives.length < lifecycles + MAX_EXTRA_LIFECYCLES && hasGap());

    calm = true;
    const calmAt = performance.now();
    const unfinishedAtCalm = lives.filter(({ goneAt }) => !goneAt).length;
    await workload.done;
    const deadline =
      performance.now() + SETTLE_MS[profile.naive ? 'naive' : without ? 'unguarded' : 'guarded'];
    // Judging is costly, so it waits until there is a chance of a clean verdict.
    const objects = () => [...lives, ...secrets.values(), ...children.values()];
    while (performance.now() < deadline && objects().some(({ goneAt }) => !goneAt))
      await delay(250, undefined, { signal });
    const lastCall = Math.min(deadline, performance.now() + REPAIR_MS);
    let report;
    do {
      await delay(1_000, undefined, { signal });
      report = assess();
    } while (performance.now() < lastCall && UNSETTLED.some((check) => report.violations[check].length > 0));

    report.exercised['objects unfinished when the faults stopped'] = unfinishedAtCalm;
    const seconds = {
      'under faults': Math.round((calmAt - startedAt) / 1000),
      'to finish afterwards': Math.round((performance.now() - calmAt) / 1000),
    };
    return { ...report, seconds, record };
  } finally {
    clearTimeout(timer);
    ending.abort();
    await Promise.allSettled(closers.map(async (close) => close()));
    await plane.stop();
  }
}
