import { setTimeout as delay } from 'node:timers/promises';
import { clock } from './wait';

/** How long a successor works before the old leader is back. */
const MAX_OVERLAP_MS = 500;

async function outlast(replica, { fleet, random, signal }) {
  const since = clock();
  await fleet.takenOver(replica);
  await delay(random() * MAX_OVERLAP_MS, undefined, { signal });
  fleet.reports.push({ type: 'outage', since, at: clock() });
}

/** What can befall the replica that is at work. Each resolves when it is over. */
export const DISRUPTIONS = {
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
