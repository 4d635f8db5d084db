// Made-up histories for the chaos run's judge.
import { judge } from '../../chaos/judge';
import { BACKUP, DNS, OURS, RIVAL, RIVAL_CLAIM, VOLUME } from '../../chaos/keys';

export const X = `${RIVAL}x`;
export const live = (finalizers, claim = '') => ({
  metadata: { uid: 'uid', finalizers, annotations: { [RIVAL_CLAIM]: claim } },
});
export const dying = (finalizers, { claim = '', status = { backedUp: 'uid' } } = {}) => ({
  metadata: { ...live(finalizers, claim).metadata, deletionTimestamp: '2026-01-01T00:00:00Z' },
  status,
});
export const provision = () => ({ verb: 'provision', outcome: 'done' });
export const clean = (key) => ({ verb: 'remove', key, as: key, outcome: 'done' });
export const at = (startedAt, call) => ({ ...call, startedAt, at: startedAt });
export const [DELETE, GONE] = ['deleteSentAt', 'goneAt'];
export const START = [live([]), live(OURS), provision(), DELETE];
export const MIDDLE = [dying(OURS), clean(BACKUP), clean(DNS), dying([VOLUME])];
export const END = [clean(VOLUME), GONE];

/** One object's story, a step for each revision and millisecond: its stored versions, calls and moments. */
function recordOf(story, { release = 'split', ...notes }) {
  const life = { uid: 'uid', versions: [], goneTime: 0, ...notes };
  const calls = [];
  for (const [index, step] of story.entries()) {
    const revision = index + 1;
    const timing = { revision, version: life.versions.at(-1)?.revision, startedAt: revision, at: revision };
    if (step.metadata) life.versions.push({ revision, at: revision, object: { spec: notes.spec, ...step } });
    else if (step.verb) calls.push({ uid: life.uid, term: '1/1', release, ...timing, ...step });
    else life[step] = revision;
  }
  return { life, calls };
}

export function verdictOn(
  story,
  { reports = [], secret, child, audits, profile, others = [], ...notes } = {},
) {
  const { life, calls } = recordOf(story, { ...notes, spec: { secret: 'secret', ...notes.spec } });
  return judge({
    lives: [life, ...others],
    secrets: new Map([['secret', secret]]),
    children: new Map([['uid', child]]),
    calls,
    reports,
    audits,
    profile: { timeoutMs: 2_000, ...profile },
  });
}

export const violationsIn = (story, notes?) => namesOf(verdictOn(story, notes).violations);

export const namesOf = (checks) => Object.entries(checks).flatMap(([name, lives]) => lives.map(() => name));
