// Whether each object's list of keys was kept as it should be.
import { BACKUP, CLEANUPS, keysOf, RIVAL_CLAIM, rivalKeysOf, wantedBy } from './keys';
import {
  cleanups,
  deletedPastKeys,
  ends,
  goneWhileLive,
  holds,
  holdsAny,
  isLive,
  isProvision,
  last,
  mistaken,
  raced,
  removals,
  storedAt,
  writes,
} from './lives';
import { namesOf, RELEASES } from './releases';

const claimOf = (object) => object.metadata.annotations?.[RIVAL_CLAIM]?.split(',').filter(Boolean) ?? [];
const shared = (one, other) => keysOf(one).filter((key) => holds(other, key));

const cleanedBefore = (life, key, revision) =>
  life.calls.some((call) => ends(key)(call) && call.revision < revision);

/** The writes by which an operator let a wanted cleanup go. A live object may swap one of its names for another. */
const endings = (life, key) =>
  namesOf(key)
    .flatMap((name) => removals(life, name))
    .filter(
      ({ before, after }) => wantedBy(before).includes(key) && !(isLive(after) && holdsAny(after, key)),
    );

function provisionedEarly({ versions }, { release, revision }) {
  const hasKeys = (object) =>
    wantedBy(object).every((key) => !(key in RELEASES[release]) || holds(object, namesOf(key, release)[0]));
  return !versions.some((version) => version.revision <= revision && hasKeys(version.object));
}

/** Each must hold for no object. */
export const KEY_VIOLATIONS = {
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
    CLEANUPS.some((key) => endings(life, key).some(({ revision }) => !cleanedBefore(life, key, revision))),
  'keys removed before their status': (life) =>
    endings(life, BACKUP).some(({ before }) => !before.status?.backedUp),
  'cleanups of a live object': (life) =>
    cleanups(life).some(({ revision }) => isLive(storedAt(life, revision))),
  'statuses written to a namesake': (life) =>
    life.versions.some(({ object }) => Object.values(object.status ?? {}).some((uid) => uid !== life.uid)),
  'provisioned before the keys were stored': (life) =>
    life.calls.some((call) => isProvision(call) && provisionedEarly(life, call)),
  'live objects that vanished': (life) =>
    goneWhileLive(life) &&
    !raced(life) &&
    !mistaken(life) &&
    (deletedPastKeys(life) || !(life.deleteSentAt < life.goneAt)),
  'namesakes deleted': mistaken,
};
