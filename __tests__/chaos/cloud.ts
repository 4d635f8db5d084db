import { BACKUP, DNS } from './keys';

const BACKUP_MS = 300;
const DNS_FAILURES = 0.4;

/**
 * The provider, which outlives every operator and logs each call: { verb, uid, key?, revision, outcome }.
 * It is fenced: once a uid's resources are being deleted, it refuses to create them. Without that, a replica
 * with a stale live copy could provision after another has cleaned up, which no finalizer can prevent.
 */
export function createCloud(history, random, faulty) {
  const calls = [];
  const provisioned = new Set();
  const deletingSince = new Map();

  function provision({ uid }) {
    if (deletingSince.has(uid)) return 'fenced';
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
      calls.push({ ...request, revision, outcome });
      return outcome;
    },
  };
}
