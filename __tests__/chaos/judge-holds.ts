// Whether each owner's Secret stayed for as long as it was needed, and was let go afterwards.
import { CREDENTIALS } from './keys';
import { ends, excused, isLive, owedKeys, removals, terminatingAt } from './lives';

/** The Secret was gone before the end of a cleanup that needs it. With `by`, only if it was gone before that. */
export function lostItsSecret(life, by = Infinity) {
  const { secret, calls } = life;
  const needs = (key) => {
    const endedAt = calls.find(ends(key))?.revision;
    // A cleanup that never ended needed the Secret for as long as its object existed.
    return !excused(life, key) && secret.goneAt <= (endedAt ?? life.goneAt ?? Infinity);
  };
  return secret?.goneAt < by && owedKeys(life).some(needs);
}

/** The owner's key went while its claim stood. A sweep would mend that, and so hide it. */
export function claimOutlivedItsKey(life) {
  const { secret, uid } = life;
  // With a record wiped or put back, only a sweep may be able to find the claim.
  if (!secret?.versions || secret.meddled) return false;
  return removals(life, CREDENTIALS).some(({ before, revision }) => {
    if (isLive(before) || secret.goneAt < revision) return false;
    const first = secret.versions.findLastIndex((version) => version.revision < terminatingAt(life));
    const during = secret.versions.slice(first).filter((version) => version.revision < revision);
    return first >= 0 && during.every(({ uids }) => uids.includes(uid));
  });
}
