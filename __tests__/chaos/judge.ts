// The verdict, from the stored versions and the cloud's log alone. It does no I/O.
import { BACKUP, keysOf, OURS, owedBy, RIVAL_CLAIM, rivalKeysOf, VOLUME } from './keys';
import {
  apply,
  cleanups,
  deletedPastKeys,
  ends,
  goneWhileLive,
  holds,
  isLive,
  last,
  leakedKeys,
  mistaken,
  raced,
  removals,
  storedAt,
  withCalls,
  writes,
} from './lives';

const claimOf = (object) => object.metadata.annotations?.[RIVAL_CLAIM]?.split(',').filter(Boolean) ?? [];
const shared = (one, other) => keysOf(one).filter((key) => holds(other, key));

const cleanedBefore = (life, key, revision) =>
  life.calls.some((call) => ends(key)(call) && call.revision < revision);

const leaked = (life) => leakedKeys(life).length > 0;
const excused = (life) => raced(life) || mistaken(life);

/** Each must hold for no object. */
export const VIOLATIONS = {
  'leaked resources': (life) => leaked(life) && !excused(life),
  'stuck objects': (life) => !life.goneAt,
  'lost keys': (life) =>
    life.versions.some(({ object }) => claimOf(object).some((key) => !holds(object, key))) ||
    (life.goneAt &&
      !goneWhileLive(life) &&
      rivalKeysOf(last(life).object).length > 0 &&
      !life.rivalDeletedIt &&
      life.rivalEmptiedAt !== last(life).revision),
  'resurrected keys': (life) =>
    life.versions.some(({ object }) => rivalKeysOf(object).some((key) => !claimOf(object).includes(key))),
  'duplicated keys': (life) =>
    life.versions.some(({ object }) => new Set(keysOf(object)).size < keysOf(object).length),
  'reordered keys': (life) =>
    writes(life).some(
      ({ before, after }) => after && `${shared(before, after)}` !== `${shared(after, before)}`,
    ),
  'keys removed before their cleanup': (life) =>
    OURS.some((key) => removals(life, key).some(({ revision }) => !cleanedBefore(life, key, revision))),
  'keys removed before their status': (life) =>
    removals(life, BACKUP).some(({ before }) => !before.status?.backedUp),
  'cleanups out of order': (life) =>
    // A finished key may stay to keep the object for a forced key that is being caught up.
    !life.force?.keys.includes(VOLUME) &&
    cleanups(life).some(({ key, revision }) => key === VOLUME && holds(storedAt(life, revision), BACKUP)),
  'cleanups of a live object': (life) =>
    cleanups(life).some(({ revision }) => isLive(storedAt(life, revision))),
  'statuses written to a namesake': (life) =>
    life.versions.some(({ object }) => Object.values(object.status ?? {}).some((uid) => uid !== life.uid)),
  'provisioned before the keys were stored': ({ calls, versions }) => {
    const stored =
      versions.find(({ object }) => owedBy(object).every((key) => holds(object, key)))?.revision ?? Infinity;
    return calls.some(({ verb, revision }) => verb === 'provision' && revision < stored);
  },
  'live objects that vanished': (life) =>
    goneWhileLive(life) && !excused(life) && (deletedPastKeys(life) || !(life.deleteSentAt < life.goneAt)),
};

/** What replicas without a leader and the server's own races cause. These are counted, and fail nothing. */
const LIMITS = {
  'stale provisions that the cloud fenced': ({ calls }) => calls.some(({ outcome }) => outcome === 'fenced'),
  'cleanups repeated after the object was gone': (life) =>
    cleanups(life).some(({ revision }) => revision >= life.goneAt),
  'deletes that passed a key being added': raced,
  'namesakes that the server deleted by mistake': mistaken,
  'leaks from those two races': (life) => excused(life) && leaked(life),
};

export function judge(lives, calls) {
  const full = withCalls(lives, calls);
  return { violations: apply(VIOLATIONS, full), limits: apply(LIMITS, full) };
}
