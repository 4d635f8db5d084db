// Whether `findOrphans` told the truth. Each life has the `audits` that were asked about its resources:
// { listedAt, answeredAt, complete, final, verdict }, where `verdict` is 'orphan', 'unclaimed' or undefined.
import { leaked } from './judge-leaks';
import { raced } from './lives';

/** A resource was listed although its owner still existed when the answer came. */
export const listedWithOwner = ({ audits, goneAt = Infinity }) =>
  audits.some(({ verdict, answeredAt }) => verdict && answeredAt < goneAt);

/** A resource was called an orphan although an object had its owner's name all along, or the reverse. */
export const listedWrongly = ({ audits, namesakes }) =>
  audits.some(({ verdict, listedAt, answeredAt }) => {
    const spans = namesakes.map(({ versions, goneAt = Infinity }) => [versions[0].revision, goneAt]);
    if (verdict === 'orphan') return spans.some(([from, to]) => from <= listedAt && answeredAt < to);
    return verdict === 'unclaimed' && !spans.some(([from, to]) => from <= answeredAt && listedAt < to);
  });

/** An audit that had no error left out a gone owner's resource. One whose repair may be under way is spared. */
export const missedByAudit = (life) =>
  (leaked(life) && !life.audits.some(({ final, verdict }) => final && verdict)) ||
  life.audits.some(
    ({ complete, verdict, listedAt }) => complete && !verdict && life.goneAt <= listedAt && !raced(life),
  );

/** For each uid, what each audit made of it. The last one without an error is the final one. */
export function auditsByUid(audits) {
  const byUid = new Map();
  const final = audits.findLast(({ errors }) => errors === 0);
  for (const audit of audits) {
    const { listedAt, answeredAt, uids, errors } = audit;
    const verdicts = new Map([
      ...audit.orphans.map((uid) => [uid, 'orphan']),
      ...audit.unclaimed.map((uid) => [uid, 'unclaimed']),
    ]);
    for (const uid of uids) {
      const entry = { listedAt, answeredAt, complete: errors === 0, final: audit === final };
      if (!byUid.has(uid)) byUid.set(uid, []);
      byUid.get(uid).push({ ...entry, verdict: verdicts.get(uid) });
    }
  }
  return byUid;
}
