// The operator's releases. They differ only in their keys.
import { BACKUP, DNS, EXPORT, SNAPSHOT, VOLUME, WHOLE } from './keys';

const split = { [BACKUP]: [BACKUP, WHOLE], [VOLUME]: [VOLUME, WHOLE], [DNS]: [DNS, WHOLE] };
const added = { ...split, [EXPORT]: [EXPORT] };

/** For each cleanup that a release has: the name of its key, and then that key's former names. */
export const RELEASES = {
  single: { [BACKUP]: [WHOLE], [VOLUME]: [WHOLE], [DNS]: [WHOLE] },
  split,
  added,
  renamed: { ...added, [BACKUP]: [SNAPSHOT, BACKUP, WHOLE] },
};

/** What follows each release. The rename is rolled back and made again for as long as the run lasts. */
export const ROLLOUTS = {
  single: { to: 'split', change: 'split' },
  split: { to: 'added', change: 'added' },
  added: { to: 'renamed', change: 'renamed' },
  renamed: { to: 'added', change: 'rolled back', leaves: SNAPSHOT },
};

/** The names that stand for a key in a release. Without one, those of any release. */
export const namesOf = (key, release = 'renamed') => RELEASES[release][key] ?? [key];

/** The cleanups that a name stands for. Any other key stands for itself. */
export function keysUnder(name) {
  const keys = Object.keys(added).filter((key) => namesOf(key).includes(name));
  return keys.length > 0 ? keys : [name];
}
