// The verdict, from the stored versions and the cloud's log alone. It does no I/O.
import { BACKUP, keysOf, OURS, RIVAL_CLAIM, rivalKeysOf, VOLUME } from './keys';

const isLive = (object) => object !== undefined && !object.metadata.deletionTimestamp;
const holds = (object, key) => object !== undefined && keysOf(object).includes(key);
const claimOf = (object) => object.metadata.annotations?.[RIVAL_CLAIM]?.split(',').filter(Boolean) ?? [];
const shared = (one, other) => keysOf(one).filter((key) => holds(other, key));
const last = ({ versions }) => versions.at(-1);

/** The object as it was stored at a revision, or undefined if it was gone. */
const storedAt = ({ versions, goneAt }, revision) =>
  revision >= goneAt ? undefined : versions.findLast((version) => version.revision <= revision)?.object;

/** Each write, as { before, after, revision }. The deletion has no `after`. */
function writes({ versions, goneAt }) {
  const all = goneAt ? [...versions, { revision: goneAt }] : versions;
  return all.slice(1).map(({ object, revision }, i) => ({ before: all[i].object, after: object, revision }));
}

/** The writes that took a key away. A live object's deletion is the server's doing, and is judged apart. */
const removals = (life, key) =>
  writes(life).filter(
    ({ before, after }) => holds(before, key) && !holds(after, key) && (after || !isLive(before)),
  );

const cleanups = ({ calls }) => calls.filter(({ verb }) => verb === 'remove');
const cleanedBefore = (life, key, revision) =>
  cleanups(life).some((call) => call.key === key && call.outcome === 'done' && call.revision < revision);

const leaked = (life) =>
  life.goneAt &&
  life.calls.some(({ verb, outcome }) => verb === 'provision' && outcome === 'done') &&
  OURS.some((key) => !cleanedBefore(life, key, Infinity));

const goneWhileLive = (life) => life.goneAt && isLive(last(life).object);
const deletedPastKeys = (life) => goneWhileLive(life) && keysOf(last(life).object).length > 0;

/**
 * The server's add/delete race. The object held no key at some moment after the DELETE was sent, then gained one, and went
 * without ever being marked as terminating. No patch can do that, and the operators may not delete.
 */
const raced = (life) =>
  deletedPastKeys(life) &&
  writes(life).some(({ before, revision }) => keysOf(before).length === 0 && revision > life.deleteSentAt);

/**
 * The server's other race. After a patch removes an object's last key, the server deletes it by name alone, so
 * the slower of two such patches can take a namesake. Nobody had asked for this one to go, and it never
 * was terminating, so no patch of its own can have ended it.
 */
const mistaken = (life) => goneWhileLive(life) && life.isNamesake && !(life.deleteSentAt < life.goneAt);

const excused = (life) => raced(life) || mistaken(life);

/** Each must hold for no object. */
const VIOLATIONS = {
  'leaked resources': (life) => leaked(life) && !excused(life),
  'stuck objects': (life) => !life.goneAt,
  'lost keys': (life) =>
    life.versions.some(({ object }) => claimOf(object).some((key) => !holds(object, key))) ||
    (life.goneAt &&
      !goneWhileLive(life) &&
      rivalKeysOf(last(life).object).length > 0 &&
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
    cleanups(life).some(({ key, revision }) => key === VOLUME && holds(storedAt(life, revision), BACKUP)),
  'cleanups of a live object': (life) =>
    cleanups(life).some(({ revision }) => isLive(storedAt(life, revision))),
  'statuses written to a namesake': (life) =>
    life.versions.some(({ object }) => Object.values(object.status ?? {}).some((uid) => uid !== life.uid)),
  'provisioned before the keys were stored': ({ calls, versions }) => {
    const stored =
      versions.find(({ object }) => OURS.every((key) => holds(object, key)))?.revision ?? Infinity;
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

/** For each check, the lives that it holds for, each with its calls to the cloud. */
export function judge(lives, calls) {
  const byUid = new Map(lives.map((life) => [life.uid, { ...life, calls: [] }]));
  for (const call of calls) byUid.get(call.uid).calls.push(call);
  const apply = (checks) =>
    Object.fromEntries(
      Object.entries(checks).map(([name, check]) => [name, [...byUid.values()].filter(check)]),
    );
  return { violations: apply(VIOLATIONS), limits: apply(LIMITS) };
}
