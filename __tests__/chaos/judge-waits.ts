// Why keys waited for a missing one. The administrator ends every wait, and so would hide one that had no cause.
import { BACKUP, EXPORT, SNAPSHOT, wantedBy } from './keys';
import { adviceOn, holds, isLive, recordOn, writes } from './lives';
import { keysUnder, namesOf, RELEASES } from './releases';

/** The names that an operator has called missing. A message that came with the manifest is not an operator's. */
function awaitedNames(life) {
  const named = (object) => adviceOn(object).map(({ name }) => name);
  const written = writes(life)
    .filter(({ before, after }) => after && !isLive(before))
    .flatMap(({ before, after }) => named(after).filter((name) => !named(before).includes(name)));
  return [...new Set(written)];
}

function causeOfWait(life, name) {
  const objects = life.versions.map(({ object }) => object);
  const deleted = objects.find((object) => !isLive(object));
  const key = keysUnder(name).find((one) => wantedBy(deleted).includes(one));
  if (!key) return 'none';
  const release = Object.keys(RELEASES).find((one) => RELEASES[one][key]?.[0] === name);
  const known = namesOf(key, release);
  if (life.force?.keys.some((forced) => known.includes(forced))) return 'forced';
  // Its end is on record only under a name that the older release does not know.
  const everEnded = (one) => objects.some((object) => recordOn(object, one) === 'done');
  if (name === BACKUP && everEnded(SNAPSHOT) && !everEnded(BACKUP)) return 'rolled back';
  const everHeld = (one) => objects.some((object) => holds(object, one));
  const wasReleased = life.releasedDuring && key === BACKUP && everHeld(SNAPSHOT);
  const held = known.filter((one) => holds(deleted, one));
  if (held.length > 0) return wasReleased && `${held}` === SNAPSHOT ? 'rolled back' : 'none';
  if (key === BACKUP && (wasReleased || holds(deleted, SNAPSHOT))) return 'rolled back';
  if (!wantedBy(objects[0]).includes(key)) return 'switched on';
  return key === EXPORT && !everHeld(EXPORT) ? 'added' : 'none';
}

/** The cause is one of 'switched on', 'added', 'rolled back', 'forced' and 'none'. */
export const waitedAs = (cause) => (life) =>
  awaitedNames(life).some((name) => causeOfWait(life, name) === cause);

export const waited = (life) => awaitedNames(life).length > 0;
