import { setTimeout as delay } from 'node:timers/promises';
import { BACKUP, DNS, wantedBy } from './keys';
import { last } from './lives';
import { RELEASES } from './releases';
import { clock } from './wait';

const BACKUP_MS = 300;
const DNS_FAILURES = 0.4;
/** Some answers take longer than a call under the loop waits for its handlers. */
const SLOW = { share: 0.03, ms: 1_500 };
/** Now and then DNS answers nobody, for long enough to fill its key's slots. This counts its calls. */
const DNS_HANGS = { first: 20, every: 300, ms: 3_000 };

/**
 * The provider, which outlives every operator and logs each call: the request of line.ts, with
 * { release, revision, at, outcome, lagMs }. It refuses no call, however late.
 * It also logs each audit: { listedAt, answeredAt, uids, orphans, unclaimed, errors }.
 */
export function createCloud(history, { random, faulty }) {
  const calls = [];
  const provisioned = new Set();
  const deletingSince = new Map();
  const audits = [];
  /** By uid: its tags, and the keys whose resources have not been removed. */
  const inventory = new Map();

  function provision({ uid, name, release }) {
    provisioned.add(uid);
    inventory.set(uid, { uid, name, left: new Set(Object.keys(RELEASES[release])) });
    return 'done';
  }

  function remove({ uid, key }) {
    if (!deletingSince.has(uid)) deletingSince.set(uid, performance.now());
    if (key === BACKUP && performance.now() - deletingSince.get(uid) < BACKUP_MS) return 'waiting';
    if (key === DNS && faulty() && random() < DNS_FAILURES) return 'failed';
    inventory.get(uid)?.left.delete(key);
    return 'done';
  }

  let [dnsCalls, dnsHangsUntil] = [0, 0];
  /** How long the answer to a cleanup is held back. */
  function lagOf({ key }) {
    if (!key || !faulty()) return 0;
    if (key !== DNS) return random() < SLOW.share ? SLOW.ms : 0;
    if (++dnsCalls % DNS_HANGS.every === DNS_HANGS.first) dnsHangsUntil = clock() + DNS_HANGS.ms;
    return Math.max(0, dnsHangsUntil - clock());
  }

  function list(revision) {
    const resources = [...inventory.values()].filter(({ uid, left }) => {
      const life = history.withUid(uid);
      const exists = !life || wantedBy(last(life).object).some((key) => left.has(key));
      if (!exists && life.goneAt) inventory.delete(uid);
      return exists;
    });
    return { listedAt: revision, resources: resources.map(({ uid, name }) => ({ uid, name })) };
  }

  return {
    calls,
    provisioned,
    audits,
    async call(request) {
      // The caller is still waiting, so whatever it writes next has a higher revision.
      const revision = await history.now();
      if (request.verb === 'list') return list(revision);
      if (request.verb === 'audited') return audits.push({ ...request, answeredAt: revision });
      const outcome = request.verb === 'provision' ? provision(request) : remove(request);
      const lagMs = lagOf(request);
      calls.push({ ...request, revision, at: clock(), outcome, lagMs });
      if (lagMs > 0) await delay(lagMs);
      return outcome;
    },
  };
}
