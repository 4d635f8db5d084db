// A controller that nothing runs, as far as the cluster shows. It counts as gone once it has long been quiet.
import { deletedAt, describeRef, type KubeObject } from '../../../base/object';
import { publicText } from '../../../base/text';
import { age } from '../../layout';
import type { ClusterReader } from '../reader';
import type { Assessment } from './assessment';
import type { Candidates } from './candidates';
import { type Clues, isOfProject, type Question } from './clues';
import { clusterTime } from './leases';
import { fitOf, isTelling } from './names';
import { isPerson, latestOfEach, latestWrites, RECENT_MS, type Sign } from './signs';
import type { Workload } from './workloads';

/** The objects of one kind and namespace whose key one program added. They share a controller. */
export interface Case extends Question {
  namespace: string | undefined;
  objects: KubeObject[];
  /** The latest signs on any object that was asked about, and whether Events could be read. */
  latest: Sign[];
  heard: boolean;
}

/** `workloads` is everything that runs in the cluster. */
type Silence = Case & Clues & Candidates & { workloads: readonly Workload[] };

/** `open` has the candidates that little ties to the key. */
export async function assessSilence(
  reader: ClusterReader,
  silence: Silence,
  open: Assessment,
): Promise<Assessment> {
  const { key, kind, objects, latest, left, homes, people, silentMs } = silence;
  const [now, writes] = [await clusterTime(reader), await latestWrites(reader, kind)];
  if (!writes) {
    const unread = `could not read the other objects of kind ${kind.kind}`;
    return { ...open, evidence: [...open.evidence, ...left, unread], unseen: 'unread' };
  }
  const sign = latestOfEach([...latest, ...(writes.get(key) ?? [])]).find((one) => !isAnothers(one, silence));
  const quietMs = Math.min(now - (sign?.time || 0), silentMs);
  // Until the deletion, even a living controller may have had nothing to say.
  const deleted = objects.map(deletedAt).reduce((last, time) => (time > last ? time : last), 0);
  const byHand = isByHand(silence);
  const suspects = [...open.workloads.map(describeRef), ...people];
  const gone = { waitMs: RECENT_MS - Math.max(0, Math.min(quietMs, now - deleted)), homes, suspects, byHand };

  const look = byHand ? 'it may never have existed' : 'it looks uninstalled';
  const inDoubt = (...why: string[]): Assessment => ({
    ...open,
    evidence: ['nothing in the cluster looks like it', ...why, ...left, ...open.evidence],
    gone,
  });
  if (quietMs < RECENT_MS) {
    const heard =
      sign && now - sign.time < RECENT_MS ? [describeSign(sign, now, !latest.includes(sign))] : [];
    return inDoubt(...heard);
  }
  // These times are whole seconds, and a controller usually answers within the second of the deletion.
  const wroteSince = deleted > 0 && (sign?.time ?? 0) >= deleted;
  if ((wroteSince && homes.length === 0) || (silence.explained && left.length === 0)) {
    return inDoubt(
      'it saw the deletion, and need not write again while it waits, so it may still be at work',
    );
  }
  const quiet = `nothing has been heard from it for ${RECENT_MS / 60_000} minutes or more`;
  if (suspects.length > 0) return { ...open, evidence: [look, ...left, quiet, ...open.evidence], gone };
  const evidence = [`${look}, since nothing that runs is tied to this key`, ...left, quiet];
  return { verdict: 'absent', evidence, workloads: [], gone };
}

/** The kind's own controller, and any other that runs here, go on writing whatever became of this one. */
function isAnothers({ act, by }: Sign, { native, kind, key, signatures, workloads }: Silence): boolean {
  if (act !== 'status' && act !== 'write') return false;
  if (signatures.some((own) => own.act === 'key' && own.by === by && !own.author)) return false;
  const isAddOn = !native && (signatures.length > 0 || !isOfProject(kind, key));
  if (act === 'status' && isAddOn && !signatures.some((own) => own.by === by)) return true;
  return workloads.some(({ names }) => fitOf(by, names));
}

/** Whether the key came from a person or with a manifest, and nothing shows a controller. */
function isByHand({ left, signs, signatures }: Silence): boolean {
  const isWritten =
    signs.some((sign) => sign.act === 'key' && isPerson(sign)) ||
    signatures.some(({ act, by }) => act === 'key' && isTelling(by));
  return isWritten && left.length === 0 && signatures.every(({ author }) => author);
}

function describeSign({ by, act, time }: Sign, now: number, elsewhere: boolean): string {
  const did = `${act === 'event' ? 'sent an Event' : 'wrote'} ${age(time, now)} ago`;
  return `${publicText(by) || 'something'} ${did}${elsewhere ? ', to another object with this key' : ''}`;
}
