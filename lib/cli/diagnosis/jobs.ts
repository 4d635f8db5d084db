// A controller may leave its cleanup to a Job, and say nothing until that has ended.
import { deletedAt, describeRef, type KubeObject, refTo } from '../../base/object';
import { conditionOf, createdAt, textAt } from '../fields';
import { isJob, JOB } from '../kinds';
import type { Found } from '../session';
import { kubectl, wordsFor } from '../suggest';
import type { Note } from './notes';
import type { ClusterReader } from './reader';

/** For the owner's Jobs that were made after its deletion, unless they are known to have ended. */
export async function cleanupJobNotes(
  reader: ClusterReader,
  owner: KubeObject,
  dependents: readonly Found[],
): Promise<Note[]> {
  const jobs = dependents.filter(({ kind, object }) => isJob(kind) && createdAt(object) >= deletedAt(owner));
  if (jobs.length === 0) return [];
  const options = { namespace: reader.scopeFor(owner.metadata?.namespace) };
  const ended = await reader.index(JOB, options, toEnded, 'uid');
  return jobs
    .map(({ object }) => refTo(JOB, object))
    .filter(({ uid }) => !ended?.has(uid))
    .map((ref) => ({
      message: `it owns ${describeRef(ref)}, which was started after the deletion and has not ended`,
      next: {
        advice: 'The cleanup probably waits for a Job. See why that has not ended:',
        commands: [kubectl(reader.session.flags, 'describe', ...wordsFor(ref))],
      },
    }));
}

function toEnded(job: KubeObject): { uid: string } | undefined {
  const hasEnded = ['Complete', 'Failed'].some((type) => textAt(conditionOf(job, type), 'status') === 'True');
  return hasEnded ? { uid: job.metadata?.uid ?? '' } : undefined;
}
