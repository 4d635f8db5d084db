import { setTimeout as delay } from 'node:timers/promises';
import { ROLLOUTS } from './releases';
import { clock } from './wait';

/** How long a successor works before the old leader is back. */
const MAX_OVERLAP_MS = 500;

async function outlast(replica, { fleet, random, signal }) {
  const since = clock();
  await fleet.takenOver(replica);
  await delay(random() * MAX_OVERLAP_MS, undefined, { signal });
  fleet.reports.push({ type: 'outage', since, at: clock() });
}

/** Some objects are deleted while no operator runs, and the next release finds them with the last one's keys. */
async function rollOut(_replica, { fleet, workload, administrator, changes, profile, random, signal }) {
  const { to, change, leaves } = ROLLOUTS[fleet.release()];
  const deleteStaged = await workload.stage();
  await fleet.recreate(to, async () => {
    await deleteStaged();
    // The manual says to release the key now, and it is as often forgotten until objects stick.
    if (leaves && random() < 0.5) await administrator.release(leaves);
  });
  await fleet.atWork();
  changes.add(change);
  if (!leaves) return;
  // By then the last late request of the dead release has arrived, too.
  await delay(profile.timeoutMs + 1_000, undefined, { signal });
  await administrator.release(leaves);
}

/** What can befall the replica that is at work. Each resolves when it is over. */
export const DISRUPTIONS = {
  rollouts: rollOut,
  'operators killed': (replica, { fleet }) => fleet.replace(replica),
  'silent watches': ({ slot }, { network }) => network.links[slot].silenceWatch({ expire: false }),
  'watches expired': ({ slot }, { network }) => network.links[slot].silenceWatch({ expire: true }),
  async 'leaders paused'(replica, run) {
    replica.child.kill('SIGSTOP');
    await outlast(replica, run).finally(() => replica.child.kill('SIGCONT'));
  },
  async partitions(replica, run) {
    const heal = run.network.links[replica.slot].cut();
    await outlast(replica, run).finally(heal);
  },
};
