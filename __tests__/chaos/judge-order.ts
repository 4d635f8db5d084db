// Whether cleanups ran in their order, and whether they stayed away once a person had called them off.
import { AFTER, VOLUME, wantedBy, WHOLE } from './keys';
import { calledOff, cleanups, ends, holds, last, recordOn, storedAt } from './lives';
import { namesOf, RELEASES } from './releases';

/** The first drop came before the end of a cleanup that its release puts first, and that nobody had called off. */
export function droppedWithoutBackup(life) {
  const drop = life.calls.find(({ key }) => key === VOLUME);
  if (!drop) return false;
  const before = life.calls.slice(0, life.calls.indexOf(drop));
  return AFTER[VOLUME].filter((key) => wantedBy(last(life).object).includes(key))
    .filter((key) => key in RELEASES[drop.release])
    .some((key) => !before.some(ends(key)) && !(calledOff(life, key)?.revision <= drop.revision));
}

/** A drop ran while the object still held an earlier key, or a backup began after a drop. */
export function outOfOrder(life) {
  // The one handler of the first release starts from the top at each run, as does whatever takes over from it.
  const drops = life.calls.filter(({ key, as }) => key === VOLUME && as !== WHOLE);
  const isHeldUp = ({ revision, release }) => {
    const object = storedAt(life, revision);
    return AFTER[VOLUME].filter((key) => key in RELEASES[release]).some((key) => {
      const names = namesOf(key, release);
      // The name that three keys share stays until the last has ended, so each has a record instead.
      const states = wantedBy(last(life).object).includes(key) ? ['done'] : ['done', 'skipped'];
      const hasEnded = names.some((name) => states.includes(recordOn(object, name)));
      return names.some((name) => holds(object, name) && !(name === WHOLE && hasEnded));
    });
  };
  const isLate = ({ key, startedAt }) => AFTER[VOLUME].includes(key) && startedAt > drops[0]?.at;
  return drops.some(isHeldUp) || cleanups(life).some(isLate);
}

/**
 * A handler starts on a copy that has just been read, so a start can race a removal: the read comes before it, and
 * the start after. Such a start has a copy from before the removal, is the first in its term to reach the cloud
 * after it, and comes within `raceMs` of it, which is the deadline of a read. Any other start is a violation.
 */
export const ranAfterRemoval = (life) =>
  cleanups(life).some((run, index, runs) => {
    const removal = calledOff(life, run.key);
    // One handler's three calls are one start.
    if (!removal || run.revision < removal.revision || run.continues) return false;
    const isSecond = runs
      .slice(0, index)
      .some(
        ({ key, term, revision }) => key === run.key && term === run.term && revision >= removal.revision,
      );
    return run.version >= removal.revision || isSecond || run.startedAt > removal.at + life.raceMs;
  });
