import { BACKUP, DNS } from './keys';
import { clock } from './wait';

const BACKUP_MS = 300;
const DNS_FAILURES = 0.4;

/**
 * The provider, which outlives every operator and logs each call: the request of line.ts, with
 * { revision, at, outcome }. If `fenced`, it refuses to create a uid's resources once they are being deleted.
 * Replicas with no leader need that: one with a stale live copy can provision after another has cleaned up.
 */
export function createCloud(history, { random, faulty, fenced }) {
  const calls = [];
  const provisioned = new Set();
  const deletingSince = new Map();

  function provision({ uid }) {
    if (fenced && deletingSince.has(uid)) return 'fenced';
    provisioned.add(uid);
    return 'done';
  }

  function remove({ uid, key }) {
    if (!deletingSince.has(uid)) deletingSince.set(uid, performance.now());
    if (key === BACKUP && performance.now() - deletingSince.get(uid) < BACKUP_MS) return 'waiting';
    return key === DNS && faulty() && random() < DNS_FAILURES ? 'failed' : 'done';
  }

  return {
    calls,
    provisioned,
    async call(request) {
      // The caller is still waiting, so whatever it writes next has a higher revision.
      const revision = await history.now();
      const outcome = request.verb === 'provision' ? provision(request) : remove(request);
      calls.push({ ...request, revision, at: clock(), outcome });
      return outcome;
    },
  };
}
